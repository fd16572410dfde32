// Where windows lie in the joined rows of a column. It reads no data, so any device can use it.
#pragma once

#include <algorithm>
#include <utility>

#include "base/partition.h"

namespace headrace {

struct WindowGrid {
  uint64_t length = 1;
  uint64_t stride = 1;
  // A split starts within a row, and may end before its rows do.
  uint64_t skip = 0;
  uint64_t most = UINT64_MAX;
};

// The map holds 8 bytes for each row, and nothing for each window.
class WindowMap {
 public:
  // `rows` has a part for each row, as long as its list.
  WindowMap(Partition rows, const WindowGrid& grid) : rows_(std::move(rows)), grid_(grid) {}

  [[nodiscard]] const Partition& rows() const { return rows_; }

  [[nodiscard]] uint64_t size() const {
    const uint64_t values = rows_.total() - std::min(rows_.total(), grid_.skip);
    if (values < grid_.length) return 0;
    return std::min(grid_.most, (values - grid_.length) / grid_.stride + 1);
  }

  // Returns the window's values, counted across all rows.
  [[nodiscard]] Range Values(uint64_t window) const {
    const uint64_t begin = grid_.skip + window * grid_.stride;
    return {begin, begin + grid_.length};
  }

  // Returns the rows of the window, from that of its first value to that of its last.
  [[nodiscard]] Range Rows(uint64_t window) const {
    return {rows_.Find(Values(window).begin), rows_.Find(Values(window).end - 1) + 1};
  }

  // Calls `visit(row, values, place)` for each row that has values in the window, in order: which
  // they are, counted within the row, and where in the window they go. A document starts there if
  // `values.begin` is 0.
  template <class Visit>
  void ForEachPart(uint64_t window, Visit visit) const {
    const Range values = Values(window);
    for (uint64_t at = values.begin, row = rows_.Find(at); at < values.end; ++row) {
      const Range whole = rows_[row];
      const uint64_t end = std::min(whole.end, values.end);
      if (end > at) visit(row, Range{at - whole.begin, end - whole.begin}, at - values.begin);
      at = end;
    }
  }

 private:
  Partition rows_;
  WindowGrid grid_;
};

}  // namespace headrace
