#pragma once

#include <vector>

#include "codec/chunked_array.h"

namespace headrace {

// Reads many ranges of chunked arrays, as a shuffled batch needs. While one is decoded, the bytes
// of the next are already on their way from memory. For one thread.
class ArrayGather {
 public:
  // `array` must last until Finish(). Throws DataError if the values are out of range.
  void Add(const ChunkedArray& array, Range values);

  // Appends all that was added, and forgets it. Throws DataError.
  void Finish(CodecScratch& scratch, Buffer& out);

  // Forgets it at once.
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
