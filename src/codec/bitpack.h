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
  unsigned width = 0;  // in bits, at most those of T

  bool operator==(const Frame&) const = default;
};

constexpr uint64_t PackedSize(uint64_t count, unsigned width) { return CeilDiv(count * width, 8); }

template <class T>
struct Bounds {
  T least = 0;
  T greatest = 0;
};

// Of `values`, ordered as signed or as unsigned numbers; zeros if there are none.
template <class T>
Bounds<T> FindBounds(std::span<const T> values, bool as_signed);

// The narrowest frame that holds them.
template <class T>
Frame<T> FindFrame(std::span<const T> values, bool as_signed) {
  const auto [least, greatest] = FindBounds(values, as_signed);
  return {least, BitWidth(static_cast<T>(greatest - least))};
}

// Writes PackedSize() bytes, with spare bits zero. Every value must lie in the frame.
template <class T>
void PackBits(std::span<const T> values, Frame<T> frame, std::byte* out);

// Decodes the values from number `first` on. `packed` holds at least those.
template <class T>
void UnpackBits(ByteSpan packed, Frame<T> frame, size_t first, std::span<T> out);

}  // namespace headrace
