// Most entries of an Example are one short value, exactly as protobuf writes it:
//   0a <entry size> 0a <name size> name 12 <size + 4> <kind> <size + 2> 0a <size> value
// Their order may be random, so they are read with no branch on their kind or size.
#pragma once

#include <array>
#include <bit>

#include "payload/value_list.h"
#include "payload/wire.h"

namespace headrace {

// The bytes of such an entry other than its name and value.
inline constexpr size_t kEntryOverhead = 10;
inline constexpr size_t kShortValue = 128;

// How to recognize and read a value of one kind and size, as masks.
struct alignas(64) SingleValue {
  // Reads the value at `at`, and returns false if it is not one well-formed varint.
  bool Read(const std::byte* at, ValueList& out) const {
    const auto word = Load<uint64_t>(at);
    uint64_t content = JoinSevenBitGroups(word & varint) | (word & real) |
                       (std::bit_cast<uint64_t>(at - 2) & address);
    if ((word & tops) != tops_set) [[unlikely]] {
      // A hash or a negative number takes nine or ten bytes.
      constexpr uint64_t kTops = ~kVarintDigits;
      const size_t size = list.size();
      if (size - 9 >= 2 || (word & Load<uint64_t>(at + size - 9) & kTops) != kTops ||
          at[size - 1] >= std::byte{0x80})
        return false;
      content = DecodeVarint(at, size);
    }
    out = list.With(content);
    return true;
  }

  uint64_t heads = 1;     // the six bytes before the value, shifted to the top; 1 matches nothing
  uint64_t tops = 0;      // which bits of the value's first eight bytes to test
  uint64_t tops_set = 1;  // what the bits in `tops` must equal
  uint64_t varint = 0;    // the bits that are a varint's digits
  uint64_t real = 0;      // the bits that are a float
  uint64_t address = 0;   // all ones if the value is a byte string
  ValueList list;         // the result, except for its content
};

// The masks for each single value, indexed by its size and then its kind.
inline constexpr auto kSingleValues = [] {
  std::array<std::array<SingleValue, 4>, kShortValue> table{};
  for (unsigned size = 0; size < table.size(); ++size) {
    const auto describe = [&](Kind kind, uint64_t list_size) -> SingleValue& {
      SingleValue& single = table[size][static_cast<size_t>(kind)];
      const uint64_t tags = wire::Tag(2) | wire::Tag(static_cast<uint32_t>(kind)) << 16 |
                            uint64_t{wire::Tag(1)} << 32;
      single.heads = (tags | (size + 4) << 8 | (size + 2) << 24 | uint64_t{size} << 40) << 16;
      single.tops_set = 0;
      single.list = {kind, 0, list_size, 1};
      return single;
    };
    describe(Kind::kBytes, size + 2).address = UINT64_MAX;
    if (size == sizeof(float)) describe(Kind::kFloat, size).real = UINT32_MAX;
    SingleValue& integer = describe(Kind::kInt64, size);
    integer.varint = kVarintDigits & LowBits(8 * size);
    integer.tops = 0x8080808080808080 & LowBits(8 * size);
    integer.tops_set = size >= 1 && size <= 8 ? integer.tops >> 8 : 1;
  }
  return table;
}();

// Returns the masks for the entry at `at`, or null unless it has the form above and ends by `end`.
inline const SingleValue* FindSingleValue(const std::byte* at, const std::byte* end) {
  const size_t entry_size = Load<uint8_t>(at + 1);
  const size_t name_size = Load<uint8_t>(at + 3);
  const size_t size = entry_size - name_size - (kEntryOverhead - 2);
  if ((Load<uint32_t>(at) & 0x80ff80ff) != 0x000a000a || size >= kShortValue ||
      at + 2 + entry_size > end)
    return nullptr;
  const auto heads = Load<uint64_t>(at + 4 + name_size) << 16;
  const SingleValue& single = kSingleValues[size][heads >> 35 & 3];
  return heads == single.heads ? &single : nullptr;
}

}  // namespace headrace
