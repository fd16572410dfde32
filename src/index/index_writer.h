// The pass that indexes a record file, and the joining of indexes.
#pragma once

#include "index/file_index.h"

namespace headrace {

class ProgressMeter;

struct IndexJob {
  unsigned threads;
  PackMetadata label;  // says which file the index is of
  ProgressMeter& progress;
};

// Reads the file through, checks every record, and writes the pack that FileIndex describes to the
// sink that `start` gives. It may start again.
void WriteIndex(const RecordFile& file, const IndexJob& job, const std::function<Sink&()>& start);

// Writes one index of all `files`, from what `index_of` gives for each on one of the job's threads.
void WriteJoinedIndex(Bundle files, const IndexJob& job,
                      const std::function<FileIndex(const RecordFile&)>& index_of, Sink& sink);

}  // namespace headrace
