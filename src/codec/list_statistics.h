#pragma once

#include <array>
#include <optional>

#include "base/permutation.h"
#include "codec/bitpack.h"
#include "codec/encoding.h"

namespace headrace {

// Returns the index of sample `i` among `count` items. Steps of the golden ratio spread evenly, and
// do not line up with any period in the data.
constexpr size_t SamplePlace(size_t i, size_t count) {
  return DrawBelow((i + 1) * 0x9e3779b97f4a7c15, count);
}

// The statistics from which encodings estimate their cost for a list, which must not be empty. The
// bounds are found at once, and the runs and the sample on first use.
class ListStatistics {
 public:
  static constexpr size_t kSampleSize = 64;

  explicit ListStatistics(const List& values);

  // Returns the greatest value minus the least.
  [[nodiscard]] uint64_t range() const { return range_; }
  [[nodiscard]] unsigned width() const { return BitWidth(range_); }
  [[nodiscard]] uint64_t least() const { return least_; }
  template <class T>
  [[nodiscard]] Frame<T> frame() const {
    return {static_cast<T>(least_), width()};
  }

  size_t runs();

  // Returns kSampleSize of the values, sorted, as distances from the least.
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
