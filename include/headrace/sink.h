#pragma once

#include <string>

#include "headrace/buffer.h"

namespace headrace {

// Where a writer's bytes go. Implementations throw IoError when they cannot take them.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void Write(ByteSpan bytes) = 0;

  // Passes on any bytes held back, so that a reader can see them.
  virtual void Flush() {}
};

// Compression of a whole file. The defaults are TensorFlow's.
struct CompressionOptions {
  std::string name{};  // "gzip", "zlib", "snappy" or "none"
  // The next four fields are zlib's deflateInit2() parameters, except that window_bits does not
  // choose the wrapper.
  int level = -1;
  int window_bits = 15;
  int mem_level = 9;
  int strategy = 0;
  // For snappy, input_buffer_size is the block size. TensorFlow reads no block above the default.
  size_t input_buffer_size = 256 << 10;
  size_t output_buffer_size = 256 << 10;
};

}  // namespace headrace
