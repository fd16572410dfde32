// Writes what ChunkedArray reads.
#pragma once

#include "codec/encoding.h"
#include "headrace/compressed_buffer.h"

namespace headrace {

struct ArrayInput {
  DType dtype;
  ByteSpan values;            // aligned for the dtype; of bytes and strings, the characters
  uint64_t text_size = 0;     // of a typical row of text, which is what a reader asks for at a time
  bool small_chunks = false;  // of 4 kB of numbers, for readers that decode a whole one for a row
};

// Appends the array's header, which its container must put under a checksum, and its body. Returns
// the encodings that it used. The bytes do not depend on `threads`.
EncodingSet EncodeArray(const ArrayInput& input, const CodecOptions& options, unsigned threads,
                        Buffer& header, Buffer& body);

}  // namespace headrace
