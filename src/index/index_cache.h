// Finding, building and storing the index of a bundle of record files.
#pragma once

#include "index/file_index.h"
#include "io/path_lock.h"

namespace headrace {

// Returns the file's sidecar, or else the cached index if there is a whole one for this version of
// the files. Throws DataError for a sidecar that is damaged or does not match.
std::optional<FileIndex> FindIndex(Bundle files);

// Returns what FindIndex() does, or else reads the files through and compares them with the files
// beside them. That index is also stored in the cache folder if it can be written. Only one process
// at a time builds it, and the others wait or return nothing, as `if_taken` says.
std::optional<FileIndex> FindOrBuildIndex(Bundle files, unsigned threads,
                                          PathLock::IfTaken if_taken, ProgressMeter& progress);

// Reads the file through whatever is cached, and leaves no cached index that disagrees with it.
FileIndex RenewIndex(const RecordFile& file, unsigned threads, ProgressMeter& progress);

// Reads the file through, and stores its index beside it.
void WriteSidecarIndex(const RecordFile& file, unsigned threads, ProgressMeter& progress);

void RemoveCachedIndexes(const RecordFile& file);

}  // namespace headrace
