#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"

namespace headrace {

// CRC-32C of `bytes`, going on from `previous`, the CRC of whatever came before them.
uint32_t Crc32c(ByteSpan bytes, uint32_t previous = 0);

// Throws DataError, naming `what`, unless the two are equal.
void CheckCrc(uint32_t computed, uint32_t stored, std::string_view what);

// Our own formats end each block with its CRC. `seed` is the block's number among its kind, so
// that a whole block in another's place fails the check too.
inline constexpr size_t kChecksumSize = sizeof(uint32_t);

// Seals the bytes of `out` from `start` on.
void AppendChecksum(size_t start, uint64_t seed, Buffer& out);

// Checks a sealed block and returns its content.
ByteSpan StripChecksum(ByteSpan block, uint64_t seed, std::string_view what);

}  // namespace headrace
