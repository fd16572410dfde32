#pragma once

#include "base/progress.h"
#include "dataset/table.h"

namespace headrace {

// The same rows, for one pass that `meter` follows: in rows, or in stored bytes where that spares
// counting the rows first. The pass begins on the meter's thread, and ends before the meter does.
std::shared_ptr<const Table> Metered(const Table& table, ProgressMeter& meter);

}  // namespace headrace
