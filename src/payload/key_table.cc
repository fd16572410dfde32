#include "payload/key_table.h"

#include <algorithm>

namespace headrace {
namespace {

// The table is kept so sparse that a look-up hardly ever needs a second probe, which would be
// mispredicted.
constexpr size_t kSlotsPerName = 16;
// Up to this many slots, the table grows until no name needs a second probe.
constexpr size_t kMostSpareSlots = 4096;

}  // namespace

uint32_t KeyTable::Add(std::string_view name) {
  const auto number = static_cast<uint32_t>(names_.size());
  names_.emplace_back(name);
  const std::string padded = names_.back() + std::string(16, '\0');
  keys_.push_back(name.size() > 16 ? LongKey(AsBytes(name))
                                   : ShortKey(AsBytes(padded).first(name.size())));
  if (names_.size() * kSlotsPerName > slots_.size() ||
      (!Insert(number) && slots_.size() < kMostSpareSlots)) {
    Rebuild();
  }
  return number;
}

KeyTable::Key KeyTable::LongKey(ByteSpan name) {
  const std::byte* at = name.data();
  uint64_t rest = Load<uint64_t>(at + name.size() - 8) * kOdd + name.size();
  for (size_t i = 16; i + 8 < name.size(); i += 8)
    rest = (std::rotl(rest, 29) ^ Load<uint64_t>(at + i)) * kOdd;
  return {Load<uint64_t>(at), Load<uint64_t>(at + 8), std::rotl(rest, 29) | uint64_t{1} << 63};
}

uint32_t KeyTable::FindLong(ByteSpan name) const {
  return Probe(LongKey(name), [&](uint32_t number) { return names_[number] == AsText(name); });
}

uint32_t KeyTable::FindOutOfLine(ByteSpan name) const { return Find(name); }

uint32_t KeyTable::FindUnpadded(std::string_view name) const {
  if (name.size() > 16) return FindLong(AsBytes(name));
  std::array<std::byte, 16> padded{};
  std::ranges::copy(AsBytes(name), padded.begin());
  return Find({padded.data(), name.size()});
}

void KeyTable::Rebuild() {
  for (unsigned bits = BitWidth((names_.size() + 1) * kSlotsPerName);; ++bits) {
    shift_ = 64 - bits;
    slots_.assign(size_t{1} << bits, kAbsent);
    bool all_fit = true;
    for (uint32_t number = 0; number < names_.size(); ++number) all_fit = Insert(number) && all_fit;
    if (all_fit || slots_.size() >= kMostSpareSlots) return;
  }
}

bool KeyTable::Insert(uint32_t number) {
  const uint64_t first = SlotOf(keys_[number]);
  uint64_t slot = first;
  while (slots_[slot] != kAbsent) slot = (slot + 1) & (slots_.size() - 1);
  slots_[slot] = number;
  return slot == first;
}

}  // namespace headrace
