// Decompresses a stream that is already in memory, such as one inside a record.
#pragma once

#include <functional>

#include "headrace/buffer.h"
#include "io/decompress.h"

namespace headrace {

// Appends the decompressed bytes of `compressed` to `out`, at most `piece_size` at a time, so that
// memory is allocated only as the data arrives. After each read it calls `go_on` with the number of
// bytes added, which is 0 at the end. `go_on` limits the output by returning false or by throwing.
// Throws DataError if the stream is damaged.
void InflateInPieces(ByteSpan compressed, Compression compression, size_t piece_size, Buffer& out,
                     const std::function<bool(size_t added)>& go_on);

}  // namespace headrace
