// Turns dictionary ranks into the values that they stand for. `T` is uint8_t to uint64_t.
#pragma once

#include <cstddef>
#include <span>

namespace headrace {

// The most 4-byte entries that AVX-512 holds in registers, where look-ups are much quicker.
inline constexpr size_t kEntriesInRegisters = 256;

// Replaces each rank in `values` with its entry. Every rank must be below `entries.size()`.
template <class T>
void LookUp(std::span<const T> entries, std::span<T> values);

}  // namespace headrace
