#pragma once

#include "loader/order.h"
#include "table/table.h"

namespace headrace {

// Reading more steps at once than fit in this gains nothing.
inline constexpr uint64_t kMostLaneBytes = 480 << 20;

// The batches of a schedule that shuffles blocks. Neighbouring positions lie far apart, so it reads
// many steps at once, each lane's rows in one go, and deals the batches out of those. It holds
// about `bytes` of rows that it has not dealt.
TaskSource<Batch> ReadByLanes(TablePtr table, const Schedule& schedule, uint64_t bytes);

}  // namespace headrace
