// Copies rows from Arrow's C arrays into columns.
#pragma once

#include "arrow/plan.h"
#include "base/bytes.h"
#include "headrace/batch.h"

namespace headrace::arrow {

// Appends `rows` of `array`, which has the schema that `plan` was made from, to a column of the
// plan's type. Throws DataError, whose record is the row's number in the array.
void AppendRows(const ColumnPlan& plan, const ArrowArray& array, Range rows, Column& column);

}  // namespace headrace::arrow
