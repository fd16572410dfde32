#pragma once

#include <vector>

#include "codec/chunked_array.h"

namespace headrace {

// Reads many ranges of chunked arrays, as a shuffled batch needs. While one range is decoded, the
// bytes of the next are being prefetched. Not thread-safe.
class ArrayGather {
 public:
  // Queues a range of `array`, which must last until Finish(). Throws DataError if the values are
  // out of range. If any range `may_overlap` others, the values that they share are decoded once.
  void Add(const ChunkedArray& array, Range values, bool may_overlap = false);

  // Appends the values of every queued range to `out`, and empties the queue. Throws DataError.
  void Finish(CodecScratch& scratch, Buffer& out);

  // Empties the queue without reading anything.
  void Clear() {
    requests_.clear();
    may_overlap_ = false;
  }

 private:
  struct Request {
    const ChunkedArray* array;
    Range values;
  };
  struct Step {
    const ChunkedArray* array;
    ChunkedArray::ChunkPart part;
  };

  void ReadEach(std::span<const Request> requests, CodecScratch& scratch, Buffer& out);
  void ReadOverlapping(CodecScratch& scratch, Buffer& out);
  void RunSteps(CodecScratch& scratch, Buffer& out);
  void ReadInRuns(Request request, CodecScratch& scratch, Buffer& out);

  std::vector<Request> requests_;
  bool may_overlap_ = false;
  Buffer distinct_;  // the values of overlapping requests, each once
  std::vector<Step> steps_;
  std::vector<ChunkedArray::ChunkPart> run_;
};

}  // namespace headrace
