#include "payload/known_entries.h"

#include <algorithm>

namespace headrace {

// A longer name gives other words, within the slack. The first has the true size, so they match
// nothing.
inline KnownEntries::Head KnownEntries::HeadAt(const std::byte* at, size_t name_size) {
  const size_t last = name_size % 32 + kEntryOverhead - 8;
  const size_t step = std::min<size_t>(last, 8);
  return {Load<uint64_t>(at), Load<uint64_t>(at + step), Load<uint64_t>(at + last - step),
          Load<uint64_t>(at + last)};
}

inline size_t KnownEntries::SlotOf(const Head& head) {
  const uint64_t sum = head[0] + std::rotl(head[1], 11) + (head[2] + head[3] * 8);
  return sum * 0x9e3779b97f4a7c15 >> (64 - kSlotBits);
}

[[gnu::noinline]] const KnownEntries::Known* KnownEntries::Probe(const std::byte* at) const {
  const Head head = HeadAt(at, Load<uint8_t>(at + 3));
  for (const uint16_t number : std::span(slots_).subspan(SlotOf(head), kMostProbes)) {
    if (number == 0) break;
    if (known_[number].head == head) return &known_[number];
  }
  return nullptr;
}

ByteSpan KnownEntries::Take(ByteSpan map, Output& out) const {
  const std::byte* at = map.data();
  const std::byte* const end = at + map.size();
  const uint16_t* const slots = slots_.data();
  const Known* const all = known_.data();
  auto [values, tags] = out;
  while (true) {
    const std::byte* next = at + 2 + Load<uint8_t>(at + 1);
    if (next > end) break;
    const size_t name_size = Load<uint8_t>(at + 3);
    const Head head = HeadAt(at, name_size);
    const Known* known = all + slots[SlotOf(head)];
    if (known->head[0] != head[0] || known->head[1] != head[1] || known->head[2] != head[2] ||
        known->head[3] != head[3]) [[unlikely]] {
      known = Probe(at);
      if (known == nullptr) break;
    }
    if (!known->single->Read(at + kEntryOverhead + name_size, *values)) break;
    ++values;
    *tags++ = known->tag;
    at = next;
  }
  out = {values, tags};
  return {at, end};
}

bool KnownEntries::Learn(ByteSpan entry, uint32_t tag) {
  const std::byte* at = entry.data();
  const SingleValue* single = FindSingleValue(at, at + entry.size());
  if (single == nullptr) return false;
  const size_t name_size = Load<uint8_t>(at + 3);
  // A short list of integers has the head of one long integer.
  if (ValueList value; !single->Read(at + kEntryOverhead + name_size, value)) return false;
  if (name_size > kLongestName || known_.size() == kMostKnown) return true;
  const Head head = HeadAt(at, name_size);
  const std::span probed = std::span(slots_).subspan(SlotOf(head), kMostProbes);
  if (const auto slot = std::ranges::find(probed, 0); slot != probed.end()) {
    *slot = static_cast<uint16_t>(known_.size());
    known_.push_back({head, single, tag});
  }
  return true;
}

}  // namespace headrace
