// One pass over an epoch, prepared ahead. It knows nothing of the loader's state.
#pragma once

#include <optional>

#include "dataset/table.h"
#include "loader/order.h"

namespace headrace {

BatchStream ReadSchedule(const std::shared_ptr<const Table>& table, const Schedule& schedule);

// One rank that reads a whole epoch in order needs no row count. This gives that pass if it spares
// the wait for an index.
std::optional<BatchStream> ReadUnindexed(const Table& table, const LoaderOptions& options);

}  // namespace headrace
