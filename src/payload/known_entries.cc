#include "payload/known_entries.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "payload/known_entries.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

#include "base/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

using Known = KnownEntries::Known;

HWY_INLINE bool StartsWithHead(const std::byte* at, const Known& known) {
  uint32_t equal = known.unused;
  for (size_t i = 0; i < known.head.size(); i += kLanes<uint8_t>) {
#if HWY_TARGET == HWY_SCALAR
    equal |= uint32_t{Raw(at)[i] == known.head[i]} << i;
#else
    const Tag<uint8_t> d;
    equal |= BitsOf(d, hn::Eq(hn::LoadU(d, Raw(at + i)), hn::Load(d, &known.head[i]))) << i;
#endif
  }
  return equal == UINT32_MAX;
}

HWY_INLINE bool ReadSingle(const SingleValue& single, const std::byte* at, ValueList& out) {
#if HEADRACE_AVX512  // some older CPUs have this instruction too, but take hundreds of cycles
  if (const auto word = Load<uint64_t>(at); (word & single.tops) == single.tops_set) [[likely]] {
    out = single.list.With(_pext_u64(word, single.varint | single.real) |
                           (std::bit_cast<uint64_t>(at - 2) & single.address));
    return true;
  }
#endif
  return single.Read(at, out);
}

const std::byte* TakeKnownKernel(ByteSpan map, const uint16_t* slots, const Known* all,
                                 ValueList* cells) {
  const std::byte* const end = std::to_address(map.end());
  for (const std::byte* at = map.data();;) {
    const std::byte* next = at + 2 + Load<uint8_t>(at + 1);
    if (next > end) return at;
    const size_t name_size = Load<uint8_t>(at + 3);
    const size_t first = KnownEntries::SlotOf(at, name_size);
    const Known* known = all + slots[first];
    for (size_t probe = 1; HWY_UNLIKELY(!StartsWithHead(at, *known)); ++probe) {
      if (known == all || probe == KnownEntries::kMostProbes) return at;
      known = all + slots[first + probe];
    }
    if (!ReadSingle(*known->single, at + kEntryOverhead + name_size, cells[known->cell])) return at;
    at = next;
  }
}

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HWY_EXPORT(TakeKnownKernel);

ByteSpan KnownEntries::Take(ByteSpan map, ValueList* cells) const {
  return {HWY_DYNAMIC_DISPATCH(TakeKnownKernel)(map, slots_.data(), known_.data(), cells),
          std::to_address(map.end())};
}

bool KnownEntries::Learn(ByteSpan entry, uint32_t cell) {
  const std::byte* at = entry.data();
  const SingleValue* single = FindSingleValue(at, at + entry.size());
  if (single == nullptr) return false;
  const size_t name_size = Load<uint8_t>(at + 3);
  const size_t head_size = name_size + kEntryOverhead;
  // A short list of integers has the head of one long integer.
  if (ValueList value; !single->Read(at + head_size, value)) return false;
  if (name_size == 0 || name_size > kLongestName || known_.size() == kMostKnown) return true;
  const std::span probed = std::span(slots_).subspan(SlotOf(at, name_size), kMostProbes);
  if (const auto slot = std::ranges::find(probed, 0); slot != probed.end()) {
    *slot = static_cast<uint16_t>(known_.size());
    known_.push_back({Load<decltype(Known::head)>(at),
                      static_cast<uint32_t>(~LowBits(static_cast<unsigned>(head_size))), cell,
                      single});
  }
  return true;
}

}  // namespace headrace
#endif
