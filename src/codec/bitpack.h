// Frame-of-reference bit-packing. Value j, less the reference, takes bits [j * width,
// (j + 1) * width), lowest first, so any range decodes alone. `T` is uint8_t to uint64_t, and
// arithmetic wraps. Like every kernel, these touch only the spans given and never throw.
#pragma once

#include <cstdint>
#include <span>

#include "base/bytes.h"

namespace headrace {

template <class T>
struct Frame {
  T reference = 0;
  unsigned width = 0;  // in bits, at most the width of T

  bool operator==(const Frame&) const = default;
};

constexpr uint64_t PackedSize(uint64_t count, unsigned width) { return CeilDiv(count * width, 8); }

template <class T>
struct Bounds {
  T least = 0;
  T greatest = 0;
};

// Returns the least and greatest of `values`, compared as signed or as unsigned numbers. Both are
// zero if there are no values.
template <class T>
Bounds<T> FindBounds(std::span<const T> values, bool as_signed);

// Returns the narrowest frame that holds all of `values`.
template <class T>
Frame<T> FindFrame(std::span<const T> values, bool as_signed) {
  const auto [least, greatest] = FindBounds(values, as_signed);
  return {least, BitWidth(static_cast<T>(greatest - least))};
}

// Writes PackedSize() bytes, with spare bits zero. Every value must lie in the frame.
template <class T>
void PackBits(std::span<const T> values, Frame<T> frame, std::byte* out);

// Fills `out` with the values from number `first` on. `packed` must hold all of them.
template <class T>
void UnpackBits(ByteSpan packed, Frame<T> frame, size_t first, std::span<T> out);

}  // namespace headrace
