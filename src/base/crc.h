// CRC-32C, and the checksums that end the blocks of our own formats.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"

namespace headrace {

// Returns the CRC-32C of `bytes`, continuing from `previous`, the CRC of the bytes before them.
uint32_t Crc32c(ByteSpan bytes, uint32_t previous = 0);

// Throws DataError, naming `what`, unless `computed` equals `stored`.
void CheckCrc(uint32_t computed, uint32_t stored, std::string_view what);

// Our own formats end each block with its CRC. `seed` is the block's number among its kind, so
// that a whole block in another's place fails the check too.
inline constexpr size_t kChecksumSize = sizeof(uint32_t);

// Appends to `out` the checksum of its bytes from `start` on.
void AppendChecksum(size_t start, uint64_t seed, Buffer& out);

// Verifies a block that ends with its checksum, and returns the bytes before the checksum. Throws
// DataError, naming `what`.
ByteSpan StripChecksum(ByteSpan block, uint64_t seed, std::string_view what);

}  // namespace headrace
