#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "headrace/batch.h"

namespace headrace {

using ColumnFilter = std::function<bool(const std::string& name)>;

// The type and the counts of values.
ColumnSummary Summarize(std::string name, const Column& column);

// Adds the counts of `part`, which describes other rows of the same column.
void AddCounts(const ColumnSummary& part, ColumnSummary& total);

// The columns of consecutive sets of rows, each of which has its own, merged by name.
class MergedColumns {
 public:
  // Throws DataError if a column had another dtype before, or there are too many.
  void Add(std::span<const ColumnSummary> columns, uint64_t rows);

  // In the order in which they first appeared.
  [[nodiscard]] std::vector<ColumnSummary> columns() const;

 private:
  std::vector<ColumnSummary> columns_;
  std::unordered_map<std::string, size_t> positions_;
  uint64_t rows_ = 0;
};

Schema SchemaOf(std::span<const ColumnSummary> columns);

}  // namespace headrace
