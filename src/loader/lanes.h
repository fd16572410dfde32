#pragma once

#include "loader/order.h"
#include "table/table.h"

namespace headrace {

// The batches of a schedule that shuffles blocks. Neighbouring positions lie far apart, so it reads
// many steps at once, each lane's rows in one go, and deals the batches out of those.
TaskSource<Batch> ReadByLanes(TablePtr table, const Schedule& schedule);

}  // namespace headrace
