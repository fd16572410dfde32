// Computes and merges ColumnSummary, the type and statistics of a column.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "headrace/batch.h"

namespace headrace {

using ColumnFilter = std::function<bool(const std::string& name)>;

// Returns the column's type and its counts of rows and values.
ColumnSummary Summarize(std::string name, const Column& column);

// Adds the counts of `part` to `total`. The two describe different rows of the same column.
void AddCounts(const ColumnSummary& part, ColumnSummary& total);

// Merges, by name, the column summaries of consecutive sets of rows. Each set may have different
// columns.
class MergedColumns {
 public:
  // Adds the summaries of `rows` more rows. Throws DataError if a column had another dtype before,
  // or if there are too many columns.
  void Add(std::span<const ColumnSummary> columns, uint64_t rows);

  // Returns the merged columns, in the order in which they first appeared.
  [[nodiscard]] std::vector<ColumnSummary> columns() const;

 private:
  std::vector<ColumnSummary> columns_;
  std::unordered_map<std::string, size_t> positions_;
  uint64_t rows_ = 0;
};

Schema SchemaOf(std::span<const ColumnSummary> columns);

}  // namespace headrace
