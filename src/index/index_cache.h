// Finding, building and storing the index of one record file.
#pragma once

#include "index/file_index.h"

namespace headrace {

// Returns the file's sidecar, or else its cached index if there is a whole one for this version of
// the file. Throws DataError for a sidecar that is damaged or does not match.
std::optional<FileIndex> FindIndex(const RecordFile& file);

// Reads the file through, and compares it with the files beside it. The index is also stored in the
// cache folder if that can be written.
FileIndex BuildIndex(const RecordFile& file, unsigned threads, ProgressMeter& progress);

// Builds the index as BuildIndex() does, and stores it beside the file.
void WriteSidecarIndex(const RecordFile& file, unsigned threads, ProgressMeter& progress);

void RemoveCachedIndex(const RecordFile& file);

}  // namespace headrace
