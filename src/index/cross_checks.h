// Comparing what a pass found in a record file with what other files say of it. That is all that
// can show a cut between records, or a changed byte in RecordIO. The functions throw DataError.
#pragma once

#include "index/file_index.h"
#include "index/sidecar.h"

namespace headrace {

// Opens MXNet's .idx of the file, or returns null. Reading needs no .idx, but one that disagrees
// shows that a file is cut or that two were mixed up.
std::shared_ptr<const FileSource> FindMxnetIndex(const RecordFile& file);

// Compares the offsets that were found with the file's .idx, if it has one.
void CheckMxnetIndex(const RecordFile& file, OffsetSum found);

// Compares the findings with the file's .idx and its sidecar, if it has them, and for a split with
// the hash that the split was given when it was cut.
void CrossCheck(const RecordFile& file, const std::optional<Sidecar>& sidecar,
                const FileIndex::Notes& found);

// Compares the offsets with `index`, which is MXNet's or DALI's as the file's framing says.
void CheckTextIndex(const RecordFile& file, OffsetSum found, const Source& index);

}  // namespace headrace
