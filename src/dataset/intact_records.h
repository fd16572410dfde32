#pragma once

#include "dataset/record_file.h"
#include "dataset/sidecar.h"
#include "records/salvage.h"

namespace headrace {

// For a damaged file, which must outlive the result. A sound sidecar is the judge where the file
// has no checksums of its own. What that shows of the file's size goes to `damage`.
RecordSalvager SalvagerFor(const RecordFile& file, const std::optional<Sidecar>& sidecar,
                           SeekPointSink points, std::vector<Damage>& damage);

}  // namespace headrace
