#pragma once

#include <array>

#include "codec/dictionary.h"
#include "codec/scratch.h"

namespace headrace {

// Returns how many of the first `values` are sure to fit in a split list of `size` bytes.
size_t CountFittingSplit(const List& values, const Dictionary& dictionary, size_t size,
                         CodecScratch& scratch);

// Estimates, for prefetching, which bytes after the flags are needed to decode `wanted` from a
// split list of `count` values. The ranges are offsets into `list`. It is safe on any bytes, though
// the ranges may then pass the list's end.
std::array<Range, 3> GuessSplitPlaces(ByteSpan list, size_t value_size, size_t count, Range wanted);

}  // namespace headrace
