// Appending rows a column at a time, with errors that name the column.
#pragma once

#include "base/text.h"
#include "column/builder.h"
#include "headrace/error.h"

namespace headrace {

// Appends `rows` rows a column at a time, each value by `append(row, name, builder)`. A DataError
// that names no file gains the column's name and `locate(row)`.
template <class Append, class Locate>
void AppendByColumn(const Schema& schema, size_t rows,
                    std::span<const std::shared_ptr<Column>> columns, const Append& append,
                    const Locate& locate) {
  for (size_t field = 0; field < columns.size(); ++field) {
    ColumnBuilder builder(*columns[field]);
    const std::string& name = schema[field].name;
    for (size_t row = 0; row < rows; ++row) {
      try {
        append(row, name, builder);
      } catch (const DataError& error) {
        if (!error.location().file.empty()) throw;
        throw DataError(locate(row), fmt::format("column {}: {}", Quoted(name), error.problem()));
      }
    }
  }
}

// Appends the rows of `from` to `columns`, which have the types of `schema`. Columns are matched by
// name and cast, and one that `from` lacks is missing in every row. A DataError's record is the
// row's place in `from`. Its message suggests one of `known` for a name that `from` lacks.
void AppendByName(const Batch& from, const Schema& schema,
                  std::span<const std::shared_ptr<Column>> columns, const Schema& known);

}  // namespace headrace
