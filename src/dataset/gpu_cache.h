#pragma once

#include "dataset/table.h"

namespace headrace {

// The same rows, read now and kept compressed on that GPU. Throws UsageError for a column that is
// not of numbers.
std::shared_ptr<const Table> CacheOnGpu(std::shared_ptr<const Table> table, int device);

}  // namespace headrace
