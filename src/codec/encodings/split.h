#pragma once

#include <array>

#include "codec/dictionary.h"
#include "codec/scratch.h"

namespace headrace {

// How many of the first `values` surely fit in a split list of `size` bytes.
size_t CountFittingSplit(const List& values, const Dictionary& dictionary, size_t size,
                         CodecScratch& scratch);

// About which bytes after its flags it takes to decode those values of a split list of `count`, as
// offsets into `list`. Safe on any bytes, though the ranges may then pass its end.
std::array<Range, 3> GuessSplitPlaces(ByteSpan list, size_t value_size, size_t count, Range wanted);

}  // namespace headrace
