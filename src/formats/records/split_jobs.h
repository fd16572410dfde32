// Splitting record files on a cluster, where other processes index them.
#pragma once

#include "formats/format.h"

namespace headrace {

extern const SplitJobs kRecordSplitJobs;

}  // namespace headrace
