// The pass that indexes a record file.
#pragma once

#include "index/record_file.h"
#include "pack/format.h"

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

}  // namespace headrace
