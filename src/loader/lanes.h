#pragma once

#include "dataset/table.h"
#include "loader/order.h"

namespace headrace {

// The batches of a schedule that shuffles blocks. Neighbouring positions lie far apart, so it reads
// many steps at once, each lane's rows in one go, and deals the batches out of those.
TaskSource<Batch> ReadByLanes(std::shared_ptr<const Table> table, const Schedule& schedule);

}  // namespace headrace
