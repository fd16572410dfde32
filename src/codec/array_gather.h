#pragma once

#include <vector>

#include "codec/chunked_array.h"

namespace headrace {

// Reads many ranges of chunked arrays, as a shuffled batch needs. While one range is decoded, the
// bytes of the next are being prefetched. Not thread-safe.
class ArrayGather {
 public:
  // Queues a range of `array`, which must last until Finish(). Throws DataError if the values are
  // out of range.
  void Add(const ChunkedArray& array, Range values);

  // Appends the values of every queued range to `out`, and empties the queue. Throws DataError.
  void Finish(CodecScratch& scratch, Buffer& out);

  // Empties the queue without reading anything.
  void Clear() { requests_.clear(); }

 private:
  struct Request {
    const ChunkedArray* array;
    Range values;
  };
  struct Step {
    const ChunkedArray* array;
    ChunkedArray::ChunkPart part;
  };

  void RunSteps(CodecScratch& scratch, Buffer& out);
  void ReadInRuns(Request request, CodecScratch& scratch, Buffer& out);

  std::vector<Request> requests_;
  std::vector<Step> steps_;
  std::vector<ChunkedArray::ChunkPart> run_;
};

}  // namespace headrace
