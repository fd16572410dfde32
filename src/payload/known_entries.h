#pragma once

#include <array>
#include <vector>

#include "payload/single_value.h"

namespace headrace {

// Remembers the heads of an Example's entries: all their bytes before the value. The records of a
// file have few distinct heads, whatever their order, and one look-up of a head stands for checking
// its tags and sizes and for finding its name.
class KnownEntries {
 public:
  struct alignas(64) Known {
    std::array<uint8_t, 32> head;
    uint32_t unused;  // has a bit set for each byte of the array that is beyond the head
    uint32_t cell;
    const SingleValue* single;
  };

  static constexpr unsigned kSlotBits = 13;
  static constexpr size_t kMostProbes = 4;

  // Takes known entries from the front of `map`, puts the value of each into its own one of
  // `cells`, and returns the rest. `map` must be followed by Buffer::kSlack readable bytes.
  ByteSpan Take(ByteSpan map, ValueList* cells) const;

  // Remembers the head of `entry` and the number of its cell, if the entry is one short value under
  // a short name and there is room. Returns whether it is one short value.
  bool Learn(ByteSpan entry, uint32_t cell);

  // Returns the first slot to probe for the entry at `at`. The three words cover a head up to its
  // kind, and stay within the slack whatever `name_size` is.
  static size_t SlotOf(const std::byte* at, size_t name_size) {
    const size_t last = (name_size - 1) % 32;
    const uint64_t sum = Load<uint64_t>(at) + 8 * Load<uint64_t>(at + last) +
                         std::rotl(Load<uint64_t>(at + last / 2), 11);
    return sum * 0x9e3779b97f4a7c15 >> (64 - kSlotBits);
  }

 private:
  static constexpr size_t kLongestName = sizeof(Known::head) - kEntryOverhead;
  static constexpr size_t kMostKnown = 1024;
  static constexpr SingleValue kUnreadable{};

  // Empty slots point to the first, whose value can never be read.
  std::vector<Known> known_{Known{{}, 0, 0, &kUnreadable}};
  std::vector<uint16_t> slots_ = std::vector<uint16_t>((size_t{1} << kSlotBits) + kMostProbes);
};

}  // namespace headrace
