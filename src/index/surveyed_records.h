// Reading a record file through on many threads, for its index.
#pragma once

#include <functional>

#include "index/record_file.h"
#include "payload/payloads.h"

namespace headrace {

// What an index keeps of some records that are next to each other in a file.
struct SurveyedRecords {
  // Checks the block's records and adds them. Throws DataError.
  void Add(const RecordFile& file, RecordBlock& block);

  std::vector<uint64_t> offsets;
  std::vector<uint32_t> sizes;
  std::vector<uint32_t> checks;
  Survey survey;
  std::vector<SeekPoint> points;  // the seek points that were passed while they were read
};

// Hands `take` all the records of a file, in order, with each thread reading byte ranges of its
// own. The file is whole and not compressed. Throws DataError at its first fault.
void SurveyByRanges(const RecordFile& file, unsigned threads,
                    const std::function<void(SurveyedRecords)>& take);

}  // namespace headrace
