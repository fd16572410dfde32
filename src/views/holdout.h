// Dividing a table's rows between training and testing.
#pragma once

#include <utility>

#include "headrace/view_options.h"
#include "table/table.h"

namespace headrace {

// Implements Dataset::TrainTestSplit(). Throws UsageError.
std::pair<TablePtr, TablePtr> HoldOut(const TablePtr& table, TestSize size, uint64_t seed,
                                      std::optional<size_t> group_field);

}  // namespace headrace
