#pragma once

#include <functional>

#include "dataset/record_file.h"

namespace headrace {

// Adds records to an empty block, which are not yet unwrapped. Returns false if they are the last.
using BlockFiller = std::function<bool(RecordBlock&)>;

// Reads the records of a damaged file that are intact, and lists the rest of it in `damage`. Both
// must outlive the result. A sidecar is the judge where the file has no checksums of its own.
BlockFiller ReadIntactRecords(const RecordFile& file, BlockLimits limits, SeekPointSink points,
                              std::vector<Damage>& damage);

}  // namespace headrace
