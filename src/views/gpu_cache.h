#pragma once

#include "table/table.h"

namespace headrace {

// Reads every row now, and returns a copy that is kept compressed on that GPU. Throws UsageError
// for a column that is not of numbers.
TablePtr CacheOnGpu(TablePtr table, int device);

}  // namespace headrace
