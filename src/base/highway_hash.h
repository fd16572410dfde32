#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.h"

namespace headrace {

using HighwayKey = std::array<uint64_t, 4>;

// Returns the 64-bit HighwayHash of `bytes`. Few distributions have a library for it.
uint64_t HighwayHash(const HighwayKey& key, ByteSpan bytes);

}  // namespace headrace
