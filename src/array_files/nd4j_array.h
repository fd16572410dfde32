// One ND4J array: a buffer of shape info, then a buffer of data.
#pragma once

#include "base/byte_cursor.h"
#include "headrace/nd4j.h"
#include "headrace/sink.h"

namespace headrace::nd4j {

// Returns whether `bytes` start with an array, including one in the layout of 2015, which has no
// shape info.
bool StartsWithArray(ByteSpan bytes);

// Reads one array, with its values in row-major order and native byte order. Throws DataError.
Nd4jArray ReadArray(ByteCursor& in);

// Writes row-major `values` as one array. Throws UsageError if ND4J could not read it, or if
// `values` do not match `shape`.
void WriteArray(ByteSpan values, DType dtype, std::span<const uint64_t> shape, bool gzip,
                Sink& out);

}  // namespace headrace::nd4j
