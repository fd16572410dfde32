#pragma once

#include <memory>
#include <span>
#include <vector>

#include "headrace/buffer.h"

namespace headrace {

// Working memory that one thread keeps from chunk to chunk.
class CodecScratch {
 public:
  // Returns room for `count` uninitialized values, followed by a Buffer's slack. It lasts until
  // Reset().
  template <class T>
  std::span<T> Take(size_t count) {
    if (taken_ == buffers_.size()) buffers_.emplace_back();
    Buffer& buffer = buffers_[taken_++];
    buffer.Clear();
    return {buffer.Extend<T>(count), count};
  }

  void Reset() { taken_ = 0; }

  Buffer fetched;  // holds a chunk's bytes if the source is not in memory
  std::shared_ptr<void> zstd_compressor;
  std::shared_ptr<void> zstd_decompressor;

 private:
  std::vector<Buffer> buffers_;
  size_t taken_ = 0;
};

}  // namespace headrace
