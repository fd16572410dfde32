#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/bytes.h"

namespace headrace {

// Rows numbered across consecutive parts, such as files or row groups. Parts may be empty.
class Partition {
 public:
  void Reserve(size_t parts) { starts_.reserve(parts + 1); }
  void Add(uint64_t rows) { starts_.push_back(total() + rows); }

  [[nodiscard]] uint64_t total() const { return starts_.back(); }
  [[nodiscard]] size_t parts() const { return starts_.size() - 1; }
  [[nodiscard]] Range operator[](size_t part) const { return {starts_[part], starts_[part + 1]}; }
  [[nodiscard]] ByteSpan bytes() const { return std::as_bytes(std::span(starts_)); }

  // Returns the part that holds `row`, which must be below total(). The search has no branch on
  // `row`, since shuffled rows would mispredict every one.
  [[nodiscard]] size_t Find(uint64_t row) const {
    size_t part = 0;
    for (size_t count = parts(); count > 1; count -= count / 2) {
      part += starts_[part + count / 2] <= row ? count / 2 : 0;
    }
    return part;
  }

 private:
  std::vector<uint64_t> starts_{0};
};

inline std::vector<uint64_t> RowsOf(Range range) {
  std::vector<uint64_t> rows(range.size());
  for (uint64_t& row : rows) row = range.begin++;
  return rows;
}

// Returns part number `part` when `total` rows are cut into `parts` as evenly as can be.
inline Range EvenPart(uint64_t total, uint64_t part, uint64_t parts) {
  const auto start = [&](uint64_t i) { return i * (total / parts) + std::min(i, total % parts); };
  return {start(part), start(part + 1)};
}

}  // namespace headrace
