// Passes over all the rows of a table, from which views and their plans are made.
#pragma once

#include "table/table.h"

namespace headrace {

// Calls `visit(batch, first_row)` for all rows in order, on the caller's thread, under a progress
// meter with `label`. Throws DataError if the files no longer have the table's number of rows.
void ForEachBatch(const Table& table, std::string label,
                  const std::function<void(Batch& batch, uint64_t first_row)>& visit);

// Throws UsageError unless the column has one number or string in a row, and so can tell rows
// apart. `argument` is what named the column.
void CheckKeyColumn(const Field& field, std::string_view argument);

// Calls `visit(row, key)` for all rows in order. Two keys are equal just if the rows' values in the
// column `field` are, whatever its dtype. All missing rows have one key. Users' splits depend on
// the keys, so they must never change.
void ForEachKey(const Table& table, size_t field, std::string label,
                const std::function<void(uint64_t row, std::string_view key)>& visit);

// Implements Dataset::ReadColumn().
Column ReadWholeColumn(const Table& table, size_t field);

// Implements Dataset::Filter(). `read` has the rows of `base`, and the columns that `test` takes.
TablePtr FilterRows(TablePtr base, const Table& read,
                    const std::function<std::vector<bool>(const Batch&)>& test);

}  // namespace headrace
