// Writes what ChunkedArray reads.
#pragma once

#include "codec/encoding.h"
#include "headrace/compressed_buffer.h"

namespace headrace {

struct ArrayInput {
  DType dtype;
  ByteSpan values;        // aligned for the dtype; of bytes and strings, the characters
  uint64_t row_size = 0;  // in bytes, of what a reader typically asks for; 0 if it is not known
  bool for_gpu = false;   // chunks of 4 kB, since a GPU decodes a whole one for a row, and no zstd
};

// Appends the array's header, which its container must put under a checksum, and its body. Returns
// the encodings that it used. The bytes do not depend on `threads`. Given a `row_size`, chunks may
// be aligned to disk pages, counted from the start of `body`.
EncodingSet EncodeArray(const ArrayInput& input, const CodecOptions& options, unsigned threads,
                        Buffer& header, Buffer& body);

}  // namespace headrace
