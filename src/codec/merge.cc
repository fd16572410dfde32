#include "codec/merge.h"

#include <array>
#include <bit>
#include <utility>

#include "codec/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/merge.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

#include "base/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

Range CountFlagsKernel(const std::byte* flags, Range places) {
  const auto in_word = [&](uint64_t end) HWY_ATTR {
    return static_cast<uint64_t>(
        std::popcount(Load<uint64_t>(flags + end / 64 * 8) & LowBits(end % 64)));
  };
  Range counts;
  for (size_t i = 0; i < places.end / 64; ++i) {
    counts.end += std::popcount(Load<uint64_t>(flags + 8 * i));
    counts.begin = i < places.begin / 64 ? counts.end : counts.begin;
  }
  return {counts.begin + in_word(places.begin), counts.end + in_word(places.end)};
}

// Returns at least 57 flags, from number `first` on.
inline uint64_t FlagsAt(const std::byte* flags, size_t first) {
  return Load<uint64_t>(flags + first / 8) >> (first % 8);
}

#if HEADRACE_AVX512
// Spreads each list's next values over the lanes that are its own. Narrow ones are widened to 32
// bits. Highway 1.0 has no such expansion.
template <class T>
void MergeVectors(const std::byte* flags, size_t first, const T* clear, const T* set,
                  T* HWY_RESTRICT out, size_t count) {
  using Lane = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  constexpr unsigned kStep = 64 / sizeof(Lane);
  const hn::Full512<Lane> d;
  const hn::Rebind<T, hn::Full512<Lane>> values_tag;
  const auto load = [&](const T* from) HWY_ATTR {
    if constexpr (sizeof(T) < 4) {
      return hn::PromoteTo(d, hn::LoadU(values_tag, from)).raw;
    } else {
      return hn::LoadU(d, from).raw;
    }
  };
  const auto step = [&](uint64_t word) HWY_ATTR {
    const uint64_t pattern = word & LowBits(kStep);
    const size_t sets = std::popcount(pattern);
    const __m512i of_clear = load(std::exchange(clear, clear + kStep - sets));
    const __m512i of_set = load(std::exchange(set, set + sets));
    hn::Vec512<Lane> merged;  // NOLINT(*-member-init)
    if constexpr (sizeof(T) == 8) {
      const auto mask = static_cast<__mmask8>(pattern);
      merged.raw = _mm512_mask_expand_epi64(_mm512_maskz_expand_epi64(mask, of_set),
                                            _knot_mask8(mask), of_clear);
    } else {
      const auto mask = static_cast<__mmask16>(pattern);
      merged.raw = _mm512_mask_expand_epi32(_mm512_maskz_expand_epi32(mask, of_set),
                                            _knot_mask16(mask), of_clear);
    }
    if constexpr (sizeof(T) < 4) {
      return hn::TruncateTo(values_tag, merged);
    } else {
      return merged;
    }
  };
  size_t done = 0;
  for (; done + kStep <= count; done += kStep)
    hn::StoreU(step(FlagsAt(flags, first + done)), values_tag, out + done);
  hn::BlendedStore(step(FlagsAt(flags, first + done)), hn::FirstN(values_tag, count - done),
                   values_tag, out + done);
}
#elif HWY_TARGET != HWY_SCALAR
// A step blends one vector of each list, with the clear values in the low lanes and the set ones
// above them, and then permutes it. For each pattern of flags, this table has the lane that each
// result comes from. A lane's entry is negative if the blend fills that lane with a set value.
template <size_t kValues, size_t kLanesEach>
inline constexpr auto kMoves = [] {
  std::array<std::array<int8_t, kValues * kLanesEach>, 1 << kValues> moves{};
  for (unsigned pattern = 0; pattern < moves.size(); ++pattern) {
    const size_t clear = kValues - std::popcount(pattern);
    std::array<size_t, 2> next = {0, clear * kLanesEach};
    for (size_t lane = 0; lane < kValues * kLanesEach; ++lane) {
      const size_t value = lane / kLanesEach;
      moves[pattern][lane] =
          static_cast<int8_t>(next[pattern >> value & 1]++ | (value < clear ? 0 : 0x80));
    }
  }
  return moves;
}();

// Merges `count` values, which are at least a vector's worth. Narrow ones are widened to a lane of
// 32 bits, and wide ones take two.
template <class T>
void MergeVectors(const std::byte* flags, size_t first, const T* clear, const T* set,
                  T* HWY_RESTRICT out, size_t count) {
  constexpr size_t kLanesEach = sizeof(T) == 8 ? 2 : 1;
  constexpr size_t kStep = kLanes<uint32_t> / kLanesEach;
  const Tag<uint32_t> d;
  const Tag<int32_t> signed_tag;
  const hn::CappedTag<T, kStep> values_tag;
  const auto load = [&](const T* from) HWY_ATTR {
    if constexpr (sizeof(T) < 4) {
      return hn::PromoteTo(d, hn::LoadU(values_tag, from));
    } else {
      return hn::BitCast(d, hn::LoadU(values_tag, from));
    }
  };
  const auto step = [&](uint64_t word) HWY_ATTR {
    const uint64_t pattern = word & LowBits(kStep);
    const size_t sets = std::popcount(pattern);
    const auto moves = hn::PromoteTo(
        signed_tag,
        hn::LoadU(hn::Rebind<int8_t, Tag<int32_t>>(), kMoves<kStep, kLanesEach>[pattern].data()));
    set += sets;
    const auto blend = hn::IfNegativeThenElse(moves, hn::BitCast(signed_tag, load(set - kStep)),
                                              hn::BitCast(signed_tag, load(clear)));
    const auto merged = hn::TableLookupLanes(
        hn::BitCast(d, blend), hn::IndicesFromVec(d, hn::And(moves, hn::Set(signed_tag, 7))));
    if constexpr (sizeof(T) < 4) {
      StoreAs(merged, T{0}, out);
    } else {
      hn::StoreU(hn::BitCast(values_tag, merged), values_tag, out);
    }
    clear += kStep - sets;
    out += kStep;
  };
  const size_t end = first + count;
  for (; first + 4 * kStep <= end; first += 4 * kStep) {
    const uint64_t word = FlagsAt(flags, first);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) step(word >> (i * kStep));
  }
  for (; first + kStep <= end; first += kStep) step(FlagsAt(flags, first));
  // The last step overlaps the one before it by enough values to fill a vector.
  const size_t again = kStep - (end - first);
  const uint64_t word = FlagsAt(flags, first - again);
  const size_t sets_again = std::popcount(word & LowBits(static_cast<unsigned>(again)));
  set -= sets_again;
  clear -= again - sets_again;
  out -= again;
  step(word);
}
#endif

template <class T>
void MergeByFlagsKernel(const std::byte* flags, size_t first, const T* clear, const T* set, T* out,
                        size_t count) {
#if HWY_TARGET != HWY_SCALAR
  if (count >= kLanes<uint32_t>) return MergeVectors(flags, first, clear, set, out, count);
#endif
  for (size_t i = 0; i < count; ++i)
    out[i] = FlagsAt(flags, first + i) % 2 != 0 ? *set++ : *clear++;
}

HEADRACE_EACH_WIDTH(MergeByFlagsKernel);

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HWY_EXPORT(CountFlagsKernel);
HEADRACE_EXPORT_EACH_WIDTH(MergeByFlagsKernel)

Range CountFlags(const std::byte* flags, Range places) {
  return HWY_DYNAMIC_DISPATCH(CountFlagsKernel)(flags, places);
}

template <class T>
void MergeByFlags(const std::byte* flags, size_t first, const T* clear, const T* set,
                  std::span<T> out) {
  BestMergeByFlagsKernel<T>()(flags, first, clear, set, out.data(), out.size());
}

#define HEADRACE_INSTANTIATE(T) \
  template void MergeByFlags(const std::byte*, size_t, const T*, const T*, std::span<T>);
HEADRACE_FOR_EACH_UNSIGNED(HEADRACE_INSTANTIATE)

}  // namespace headrace
#endif
