#pragma once

#include "dataset/record_file.h"
#include "records/salvage.h"

namespace headrace {

// For a damaged file, which must outlive the result. A sidecar is the judge where the file has no
// checksums of its own. What is wrong with that sidecar, or with the file's size, goes to `damage`.
RecordSalvager SalvagerFor(const RecordFile& file, SeekPointSink points,
                           std::vector<Damage>& damage);

}  // namespace headrace
