// Merges two lists, with a flag for each value that says which list it comes from. Flags fill their
// bytes from the lowest bit, and 8 more bytes may be loaded after them. `T` is uint8_t to uint64_t.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/bytes.h"

namespace headrace {

// Returns how many flags are set before the start of `places`, and how many before its end.
Range CountFlags(const std::byte* flags, Range places);

// MergeByFlags() loads, and ignores, up to this many values on either side of those that it takes.
inline constexpr size_t kMergeMargin = 16;

// Fills `out`. For each flag from number `first` on, it takes the next value of `set` if the flag
// is set, and otherwise the next of `clear`.
template <class T>
void MergeByFlags(const std::byte* flags, size_t first, const T* clear, const T* set,
                  std::span<T> out);

}  // namespace headrace
