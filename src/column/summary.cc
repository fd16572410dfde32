#include "column/summary.h"

#include <algorithm>

#include "base/text.h"
#include "column/builder.h"
#include "headrace/error.h"

namespace headrace {

ColumnSummary Summarize(std::string name, const Column& column) {
  ColumnSummary summary{std::move(name),
                        {column.type.dtype, column.type.shape, column.type.nullable}};
  const Layout layout(column.type);
  if (layout.list_levels == 0) {
    summary.present = column.rows - static_cast<uint64_t>(
                                        std::ranges::count(column.validity.bytes(), std::byte{0}));
    summary.values = summary.present * layout.width;
    summary.fewest = summary.most = summary.present > 0 ? layout.width : 0;
    return summary;
  }
  ColumnSummary one{.name = {}, .present = 1};
  for (size_t row = 0; row < column.rows; ++row) {
    if (!column.IsValid(row)) continue;
    one.values = one.fewest = one.most = ValuesBelow(column, 0, {row, row + 1}).size();
    AddCounts(one, summary);
  }
  return summary;
}

void AddCounts(const ColumnSummary& part, ColumnSummary& total) {
  total.stored_bytes += part.stored_bytes;
  total.decoded_bytes += part.decoded_bytes;
  total.encodings.insert(part.encodings.begin(), part.encodings.end());
  if (part.present == 0) return;
  total.fewest = total.present == 0 ? part.fewest : std::min(total.fewest, part.fewest);
  total.most = std::max(total.most, part.most);
  total.present += part.present;
  total.values += part.values;
}

void MergedColumns::Add(std::span<const ColumnSummary> columns, uint64_t rows) {
  rows_ += rows;
  for (const ColumnSummary& column : columns) {
    const auto [position, is_new] = positions_.try_emplace(column.name, columns_.size());
    if (is_new) {
      if (columns_.size() == kMaxColumns) throw DataError("there are more than 100,000 columns");
      columns_.push_back(column);
      continue;
    }
    ColumnSummary& total = columns_[position->second];
    const std::optional<Feature> merged = MergeTypes(total.type, column.type);
    if (!merged) {
      throw DataError(fmt::format("column {} is {} here, but {} in earlier rows",
                                  Quoted(column.name), DTypeName(column.type.dtype),
                                  DTypeName(total.type.dtype)));
    }
    total.type = *merged;
    AddCounts(column, total);
  }
}

std::vector<ColumnSummary> MergedColumns::columns() const {
  std::vector<ColumnSummary> columns = columns_;
  for (ColumnSummary& column : columns) column.type.nullable |= column.present < rows_;
  return columns;
}

Schema SchemaOf(std::span<const ColumnSummary> columns) {
  Schema schema;
  for (const ColumnSummary& column : columns) schema.push_back({column.name, column.type});
  return schema;
}

}  // namespace headrace
