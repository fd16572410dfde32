// Copies rows from Arrow's C arrays into columns. Each array has the schema that the plan was made
// from.
#pragma once

#include "arrow/plan.h"
#include "base/bytes.h"
#include "column/cast.h"
#include "headrace/batch.h"

namespace headrace::arrow {

// Appends `rows` of `array` to a column with the plan's dtype and shape. Throws NeedsJson, or
// DataError, whose record is the row's number in the array.
void AppendRows(const ColumnPlan& plan, const ArrowArray& array, Range rows, Column& column);

// Throws NeedsJson if AppendRows() would for any row. It reads the rows only if the counts of nulls
// leave that open.
void CheckFlattens(const ColumnPlan& plan, const ArrowArray& array);

// Returns whether the counts of nulls allow that some row is missing.
bool MayLackRows(const ColumnPlan& plan, const ArrowArray& array);

// Returns the numbers of a row's list where they lie, or nothing if the row is missing or the list
// may have nulls. The plan's hops must be structs, then one list, and then numbers.
std::optional<Numbers> NumbersOfRow(const ColumnPlan& plan, const ArrowArray& array, uint64_t row);

}  // namespace headrace::arrow
