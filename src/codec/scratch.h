#pragma once

#include <memory>
#include <span>
#include <vector>

#include "headrace/buffer.h"

namespace headrace {

// Working memory that one thread keeps from chunk to chunk.
class CodecScratch {
 public:
  // Uninitialized values, with a Buffer's slack, that last until Reset().
  template <class T>
  std::span<T> Take(size_t count) {
    if (taken_ == buffers_.size()) buffers_.emplace_back();
    Buffer& buffer = buffers_[taken_++];
    buffer.Clear();
    return {buffer.Extend<T>(count), count};
  }

  void Reset() { taken_ = 0; }

  Buffer fetched;  // a chunk's bytes, where the source has none in memory
  std::shared_ptr<void> zstd_compressor;
  std::shared_ptr<void> zstd_decompressor;

 private:
  std::vector<Buffer> buffers_;
  size_t taken_ = 0;
};

}  // namespace headrace
