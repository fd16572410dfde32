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
  // Where Take() puts the next entry's value, and its tag.
  struct Output {
    ValueList* values;
    uint32_t* tags;
  };

  // Takes known entries from the front of `map`, and returns the rest. `map` must be followed by
  // Buffer::kSlack readable bytes.
  ByteSpan Take(ByteSpan map, Output& out) const;

  // Remembers the head of `entry` with `tag`, if the entry is one short value under a short name
  // and there is room. Returns whether it is one short value.
  bool Learn(ByteSpan entry, uint32_t tag);

 private:
  // A head as four words, which overlap if it has fewer than 32 bytes.
  using Head = std::array<uint64_t, 4>;

  struct alignas(64) Known {
    Head head;
    const SingleValue* single;
    uint32_t tag;
  };

  static constexpr size_t kLongestName = sizeof(Head) - kEntryOverhead;
  static constexpr size_t kMostKnown = 1024;
  static constexpr unsigned kSlotBits = 13;
  static constexpr size_t kMostProbes = 4;

  static Head HeadAt(const std::byte* at, size_t name_size);
  static size_t SlotOf(const Head& head);
  [[nodiscard]] const Known* Probe(const std::byte* at) const;

  // Empty slots point to the first, whose head no entry has.
  std::vector<Known> known_{Known{{0, 1, 1, 1}, nullptr, 0}};
  std::vector<uint16_t> slots_ = std::vector<uint16_t>((size_t{1} << kSlotBits) + kMostProbes);
};

}  // namespace headrace
