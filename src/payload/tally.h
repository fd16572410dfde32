// What the surveys of all payload kinds share.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "base/byte_cursor.h"
#include "headrace/error.h"

namespace headrace {

// Gives the file and offset of a record, by its number among all that were surveyed.
using RecordLocator = std::function<Location(uint64_t record)>;

// Counts items, and keeps the total, least and greatest of their sizes.
struct Tally {
  void Add(uint64_t size) { Add({1, size, size, size}); }
  void Add(const Tally& other) {
    count += other.count;
    total += other.total;
    fewest = std::min(fewest, other.fewest);
    most = std::max(most, other.most);
  }
  void AppendTo(Buffer& out) const;
  static Tally Read(ByteCursor& in);

  // Appends to `shape` the dimension that lists of these sizes need. Single values need none.
  void AddDimension(std::vector<int64_t>& shape) const;

  uint64_t count = 0;
  uint64_t total = 0;
  uint64_t fewest = UINT64_MAX;
  uint64_t most = 0;
};

}  // namespace headrace
