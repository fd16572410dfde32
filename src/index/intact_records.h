#pragma once

#include "index/record_file.h"
#include "index/sidecar.h"
#include "records/salvage.h"

namespace headrace {

// Makes the reader of a damaged file's intact records. `file` must outlive it. Where the file has
// no checksums of its own, an undamaged sidecar decides which records are intact. If the sidecar
// shows that the file's size has changed, that is added to `damage`.
RecordSalvager SalvagerFor(const RecordFile& file, const std::optional<Sidecar>& sidecar,
                           SeekPointSink points, std::vector<Damage>& damage);

}  // namespace headrace
