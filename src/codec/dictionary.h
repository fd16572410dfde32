#pragma once

#include <optional>
#include <vector>

#include "codec/list_statistics.h"

namespace headrace {

// The distinct values of an array, the most frequent first, so that most ranks are small.
class Dictionary {
 public:
  // Counts how often each value occurs. Gives up early, and returns nothing, if there are over
  // `most` distinct values.
  static std::optional<Dictionary> Count(const ListStatistics& array, size_t most);

  // Returns the number of entries.
  [[nodiscard]] size_t size() const { return size_; }
  // Returns the bits needed for any value's distance from the least value.
  [[nodiscard]] unsigned width() const { return width_; }
  // Returns the mean bits that a value's rank would take in an ideal code. Call it only before
  // Sort().
  [[nodiscard]] double Entropy() const;

  // Ranks the values, and returns them in that order.
  Buffer Sort();

  // Returns how many common values are best to list, as a power of two, if the others are stored in
  // full. A short list stays in the L1 cache. Call it only after Sort().
  [[nodiscard]] size_t BestShortSize() const;
  // Keeps only the first `size` values as entries. The others keep their ranks.
  void Resize(size_t size) { size_ = size; }

  // Writes the rank of each value, as an integer of the value's size. Every value must occur in the
  // array. Call it only after Sort().
  void Rank(const List& values, std::byte* ranks) const;

 private:
  explicit Dictionary(const ListStatistics& array);

  template <class T>
  bool CountHashed(std::span<const T> values, size_t most);
  [[nodiscard]] size_t SlotOf(uint64_t distance) const;
  void Grow();

  size_t value_size_;
  uint64_t least_;
  unsigned width_;
  size_t size_ = 0;
  // A value's slot is its distance from the least where that is small, and otherwise is found by
  // hashing that distance, which `keys_` then holds.
  std::vector<uint64_t> keys_;
  std::vector<uint32_t> slots_;    // 0 if empty; else a count, and after Sort() the rank plus one
  std::vector<uint64_t> covered_;  // for each n, how many values the first 2^n entries stand for
  uint64_t values_;
  unsigned shift_ = 0;
};

[[noreturn]] void ThrowBadRank(uint64_t rank, uint64_t entries);

// Throws DataError unless `rank` is below `entries`, the size of a dictionary.
inline void CheckRank(uint64_t rank, uint64_t entries) {
  if (rank >= entries) [[unlikely]]
    ThrowBadRank(rank, entries);
}

}  // namespace headrace
