// Encodes an array into the chunks that ChunkedArray reads.
#pragma once

#include "codec/encoding.h"
#include "headrace/compressed_buffer.h"

namespace headrace {

struct ArrayInput {
  DType dtype;
  ByteSpan values;        // aligned for the dtype; for bytes and strings, the characters
  uint64_t row_size = 0;  // the bytes that a reader typically asks for at once; 0 if unknown
  // Rules out zstd, and keeps chunks to 4 kB, since a GPU decodes a whole chunk for one row.
  bool for_gpu = false;
  uint32_t salt = 0;  // is added to the seed of each chunk's checksum
};

// Appends the array's header, which its container must put under a checksum, and its body. Returns
// the encodings that it used. The bytes do not depend on `threads`. Given a `row_size`, chunks may
// be aligned to disk pages, counted from the start of `body`.
EncodingSet EncodeArray(const ArrayInput& input, const CodecOptions& options, unsigned threads,
                        Buffer& header, Buffer& body);

}  // namespace headrace
