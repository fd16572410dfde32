// Packed protobuf varints. Both functions may load up to Buffer::kSlack bytes past `packed`.
#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace headrace {

inline constexpr size_t kBadVarints = SIZE_MAX;

// Returns the number of varints, or kBadVarints if the last is cut short or one has over ten bytes.
size_t CountVarints(ByteSpan packed);

// Decodes `packed`, which must have passed CountVarints(), to `out`. Up to Buffer::kSlack bytes
// past the last value are clobbered.
void DecodeVarints(ByteSpan packed, uint64_t* out);

inline constexpr uint64_t kVarintDigits = 0x7f7f7f7f7f7f7f7f;

// Squeezes together the seven-bit digits of `word`, which has no other bits. Each step moves the
// lower of two groups up to meet the higher, by adding to it.
constexpr uint64_t JoinSevenBitGroups(uint64_t word) {
  word += word & 0x007f007f007f007f;
  word += (word & 0x0000ffff0000ffff) * 3;
  return word >> 32 << 25 | static_cast<uint32_t>(word) >> 3;
}

// Decodes the valid varint of `size` bytes at `at`. It may load ten bytes, whatever `size` is.
inline uint64_t DecodeVarint(const std::byte* at, size_t size) {
  const auto word = Load<uint64_t>(at);
  if (size <= 8) [[likely]]
    return JoinSevenBitGroups(word & kVarintDigits >> (64 - 8 * size));
  const uint64_t last = Load<uint16_t>(at + 8);
  return JoinSevenBitGroups(word & kVarintDigits) | (last & 0x7f) << 56 |
         (last >> 8 & (size - 9)) << 63;
}

}  // namespace headrace
