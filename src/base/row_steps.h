#pragma once

#include <span>
#include <vector>

#include "base/partition.h"
#include "base/threads.h"

namespace headrace {

// Lists the rows of a range a few at a time, for readers that take a list.
class RowSteps {
 public:
  static constexpr uint64_t kMost = 1024;

  explicit RowSteps(Range rows) : rest_(rows) {}

  // Moves to the first step or the next, or returns false after the last.
  bool Next() {
    CheckInterrupt();
    rows_ = RowsOf({rest_.begin, rest_.begin + std::min(rest_.size(), kMost)});
    rest_.begin += rows_.size();
    return !rows_.empty();
  }

  [[nodiscard]] std::span<const uint64_t> rows() const { return rows_; }

 private:
  Range rest_;
  std::vector<uint64_t> rows_;
};

}  // namespace headrace
