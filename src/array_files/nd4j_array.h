// One ND4J array: a buffer of shape info, then a buffer of data.
#pragma once

#include "base/byte_cursor.h"
#include "headrace/nd4j.h"
#include "headrace/sink.h"

namespace headrace::nd4j {

// Also in the layout of 2015, which has no shape info.
bool StartsWithArray(ByteSpan bytes);

// Throws DataError.
Nd4jArray ReadArray(ByteCursor& in);

// Throws UsageError.
void WriteArray(ByteSpan values, DType dtype, std::span<const uint64_t> shape, bool gzip,
                Sink& out);

}  // namespace headrace::nd4j
