#include "codec/run_length.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "base/bytes.h"
#include "codec/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/run_length.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

#include "base/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

template <class T>
size_t CountRunsKernel(const T* values, size_t count) {
  const Tag<T> d;
  size_t repeats = 0;
  size_t i = 0;
  for (; i + kLanes<T> < count; i += kLanes<T>) {
    repeats += hn::CountTrue(d, hn::Eq(hn::LoadU(d, values + i), hn::LoadU(d, values + i + 1)));
  }
  for (; i + 1 < count; ++i) repeats += values[i] == values[i + 1] ? 1 : 0;
  return count - repeats;
}

template <class T>
size_t RunLengthEncodeKernel(const T* values, size_t count, T* run_values, uint16_t* run_lengths) {
  size_t runs = 0;
  size_t start = 0;
  const auto end_run_at = [&](size_t last) {
    run_values[runs] = values[last];
    run_lengths[runs++] = static_cast<uint16_t>(last + 1 - start);
    start = last + 1;
  };
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const Tag<T> d;
  for (; i + kLanes<T> < count; i += kLanes<T>) {
    const auto same = hn::Eq(hn::LoadU(d, values + i), hn::LoadU(d, values + i + 1));
    for (uint32_t ends = BitsOf(d, hn::Not(same)); ends != 0; ends &= ends - 1) {
      end_run_at(i + static_cast<size_t>(std::countr_zero(ends)));
    }
  }
#endif
  for (; i < count; ++i) {
    if (i + 1 == count || values[i] != values[i + 1]) end_run_at(i);
  }
  return runs;
}

#if HWY_TARGET != HWY_SCALAR
// How many values one byte shuffle produces.
template <class T>
inline constexpr size_t kGroup = std::min<size_t>(8, 16 / sizeof(T));

// Returns, for each way that runs may end within a group, the shuffle that spreads their values
// over the group.
template <class T>
constexpr auto MakeSpreads() {
  std::array<std::array<uint8_t, 16>, 1 << kGroup<T>> spreads{};
  for (unsigned ends = 0; ends < spreads.size(); ++ends) {
    for (size_t byte = 0; byte < kGroup<T> * sizeof(T); ++byte) {
      const auto run = static_cast<size_t>(
          std::popcount(ends & LowBits(static_cast<unsigned>(byte / sizeof(T)))));
      spreads[ends][byte] = static_cast<uint8_t>(run * sizeof(T) + byte % sizeof(T));
    }
  }
  return spreads;
}

// Expands short runs, which would otherwise cost a mispredicted branch each: it marks where they
// end, and then writes the values with no branch. Returns how many values it wrote, at most
// `limit`. At least a group of runs must be left after `limit`.
template <class T>
size_t SpreadRuns(const T* run_values, const uint16_t* run_lengths, T* out, size_t limit) {
  alignas(16) static constexpr auto kSpreads = MakeSpreads<T>();
  constexpr size_t kWindow = 2048;
  const hn::CappedTag<T, kGroup<T>> d;
  const hn::Repartition<uint8_t, decltype(d)> d8;
  const Tag<uint8_t> marks_tag;
  limit -= limit % kLanes<uint8_t>;
  size_t run_end = *run_lengths++;
  for (size_t start = 0; start < limit; start += kWindow) {
    const size_t size = std::min(kWindow, limit - start);
    std::array<uint8_t, kWindow> is_last{};
    for (; run_end <= start + size; run_end += *run_lengths++) is_last[run_end - 1 - start] = 0xff;
    for (size_t i = 0; i < size; i += kLanes<uint8_t>) {
      const uint32_t bits = BitsOf(marks_tag, hn::MaskFromVec(hn::LoadU(marks_tag, &is_last[i])));
#pragma GCC unroll 16
      for (size_t j = 0; j < kLanes<uint8_t>; j += kGroup<T>) {
        const uint32_t ends = bits >> j & LowBits(kGroup<T>);
        const auto spread = hn::BitCast(d, hn::Load(d8, kSpreads[ends].data()));
        hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, run_values), spread), d, out + start + i + j);
        run_values += std::popcount(ends);
      }
    }
  }
  return limit;
}
#endif

template <class T>
void RunLengthDecodeKernel(const T* run_values, const uint16_t* run_lengths, size_t runs, T* out,
                           size_t count) {
  size_t run = 0;
  size_t at = 0;
#if HWY_TARGET != HWY_SCALAR
  constexpr size_t kLongRunBytes = 256;
  if (runs > kGroup<T> && count * sizeof(T) < runs * kLongRunBytes) {
    run = runs - kGroup<T>;
    at = count - std::accumulate(run_lengths + run, run_lengths + runs, size_t{0});
    const size_t done = SpreadRuns(run_values, run_lengths, out, at);
    while (at > done) at -= run_lengths[--run];
  }
#endif
  const Tag<T> d;
  for (; run < runs; ++run) {
    const size_t end = at + run_lengths[run];
    if (end + kLanes<T> <= count) {
      // The last vector may pass the end of the run; the next run overwrites that.
      const auto v = hn::Set(d, run_values[run]);
      for (; at < end; at += kLanes<T>) hn::StoreU(v, d, out + at);
    } else {
      std::fill(out + at, out + end, run_values[run]);
    }
    at = end;
  }
}

bool AreRunsOfKernel(const uint16_t* run_lengths, size_t runs, size_t count) {
  uint32_t total = 0;
  uint16_t least = 1;
  for (size_t run = 0; run < runs; ++run) {
    total += run_lengths[run];
    least = std::min(least, run_lengths[run]);
  }
  return total == count && least > 0;
}

HEADRACE_EACH_WIDTH(CountRunsKernel);
HEADRACE_EACH_WIDTH(RunLengthEncodeKernel);
HEADRACE_EACH_WIDTH(RunLengthDecodeKernel);

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HEADRACE_EXPORT_EACH_WIDTH(CountRunsKernel)
HEADRACE_EXPORT_EACH_WIDTH(RunLengthEncodeKernel)
HEADRACE_EXPORT_EACH_WIDTH(RunLengthDecodeKernel)
HWY_EXPORT(AreRunsOfKernel);

bool AreRunsOf(std::span<const uint16_t> run_lengths, size_t count) {
  return HWY_DYNAMIC_DISPATCH(AreRunsOfKernel)(run_lengths.data(), run_lengths.size(), count);
}

template <class T>
size_t CountRuns(std::span<const T> values) {
  return BestCountRunsKernel<T>()(values.data(), values.size());
}

template <class T>
size_t RunLengthEncode(std::span<const T> values, T* run_values, uint16_t* run_lengths) {
  return BestRunLengthEncodeKernel<T>()(values.data(), values.size(), run_values, run_lengths);
}

template <class T>
void RunLengthDecode(std::span<const T> run_values, const uint16_t* run_lengths, std::span<T> out) {
  BestRunLengthDecodeKernel<T>()(run_values.data(), run_lengths, run_values.size(), out.data(),
                                 out.size());
}

#define HEADRACE_INSTANTIATE(T)                                       \
  template size_t CountRuns(std::span<const T>);                      \
  template size_t RunLengthEncode(std::span<const T>, T*, uint16_t*); \
  template void RunLengthDecode(std::span<const T>, const uint16_t*, std::span<T>);
HEADRACE_FOR_EACH_UNSIGNED(HEADRACE_INSTANTIATE)

}  // namespace headrace
#endif
