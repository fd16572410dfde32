#pragma once

#include <array>
#include <optional>

#include "codec/bitpack.h"
#include "codec/encoding.h"

namespace headrace {

// The place of sample `i` among `count` things. Steps of the golden ratio spread evenly, and fall
// in with no period that the data may have.
constexpr size_t SamplePlace(size_t i, size_t count) {
  __extension__ using Wide = unsigned __int128;
  return static_cast<size_t>(Wide{(i + 1) * 0x9e3779b97f4a7c15} * count >> 64);
}

// What the encodings ask about a list that is not empty. Each fact is found once, on first use.
class ListStatistics {
 public:
  static constexpr size_t kSampleSize = 64;

  explicit ListStatistics(const List& values);

  // The greatest value less the least.
  [[nodiscard]] uint64_t range() const { return range_; }
  [[nodiscard]] unsigned width() const { return BitWidth(range_); }
  [[nodiscard]] uint64_t least() const { return least_; }
  template <class T>
  [[nodiscard]] Frame<T> frame() const {
    return {static_cast<T>(least_), width()};
  }

  size_t runs();

  // Some of the values, less the least, sorted.
  std::span<const uint64_t> sample();

  const List list;
  const size_t count;

 private:
  uint64_t least_ = 0;
  uint64_t range_ = 0;
  std::optional<size_t> runs_;
  bool is_sampled_ = false;
  std::array<uint64_t, kSampleSize> sample_;  // NOLINT(*-member-init): sample() fills it
};

}  // namespace headrace
