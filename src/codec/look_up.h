// Ranks to the values that they stand for. `T` is uint8_t to uint64_t.
#pragma once

#include <cstddef>
#include <span>

namespace headrace {

// With AVX-512, a dictionary of so many 4-byte entries is held in registers, and is much quicker.
inline constexpr size_t kEntriesInRegisters = 256;

// Replaces each of `values`, which is below the number of entries, with that entry.
template <class T>
void LookUp(std::span<const T> entries, std::span<T> values);

}  // namespace headrace
