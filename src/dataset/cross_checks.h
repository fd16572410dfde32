// Comparing what a pass found in a record file with what other files say of it. That is all that
// can show a cut between records, or a changed byte in RecordIO. The functions throw DataError.
#pragma once

#include "dataset/file_index.h"
#include "dataset/sidecar.h"

namespace headrace {

// MXNet's .idx, or null. We need none, but one that disagrees shows that a file is cut or that two
// were mixed up.
std::shared_ptr<const FileSource> FindMxnetIndex(const RecordFile& file);

// With that, if there is one.
void CheckMxnetIndex(const RecordFile& file, OffsetSum found);

// With that, with the sidecar if it has a sound one, and for a split with what it was cut from.
void CrossCheck(const RecordFile& file, const std::optional<Sidecar>& sidecar,
                const FileIndex::Notes& found);

// With MXNet's index or DALI's, as the format has it.
void CheckTextIndex(const RecordFile& file, OffsetSum found, const Source& index);

}  // namespace headrace
