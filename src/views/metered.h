#pragma once

#include "base/progress.h"
#include "table/table.h"

namespace headrace {

// Returns the table's rows for one pass that `meter` follows: in rows, or in stored bytes where
// that spares counting the rows first. The pass begins on the meter's thread, and ends before the
// meter does.
TablePtr Metered(const Table& table, ProgressMeter& meter);

}  // namespace headrace
