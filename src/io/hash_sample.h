#pragma once

#include "io/source.h"

namespace headrace {

// Hashes the source's size and 32 evenly spread ranges of 4 kB, which cover every byte of a small
// source. Saved states hold the result, so it must never change.
uint64_t HashSample(const Source& source);

}  // namespace headrace
