// Hashes that tell data apart. Saved states hold them, so they must never change.
#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "base/permutation.h"

namespace headrace {

// Returns the CRC-64 of `bytes`, continuing from `previous`. CRC-32C would not do: over a block
// that ends with its own CRC-32C, the result does not depend on the content.
uint64_t HashBytes(ByteSpan bytes, uint64_t previous = 0);

// An order-sensitive hash of a list of numbers. Appending the hashes of a list's parts gives the
// hash of the whole, wherever it was cut.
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
