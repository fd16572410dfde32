// Hashes that tell data apart. Saved states hold them, so they must never change.
#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "base/permutation.h"

namespace headrace {

// A CRC-64, going on from `previous`. Unlike CRC-32C, it is not blind to what our seals cover.
uint64_t HashBytes(ByteSpan bytes, uint64_t previous = 0);

// Of a list of numbers, in order. Those of its parts join to that of the whole, wherever it was
// cut.
struct ListHash {
  void Add(uint64_t number) { Append({Mix(number + 1), 0x9e3779b97f4a7c15}); }
  void Append(const ListHash& rest) {
    value = value * rest.scale + rest.value;
    scale *= rest.scale;
  }

  uint64_t value = 0;
  uint64_t scale = 1;
};

}  // namespace headrace
