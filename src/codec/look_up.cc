#include "codec/look_up.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "codec/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/look_up.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

#include "base/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

// Looks up a word of ranks at a time, which saves loads and stores. Gathers are slower on many
// CPUs.
template <class T>
void LookUpInMemory(const T* entries, std::span<T> values) {
  constexpr size_t kPerWord = 8 / sizeof(T);
  const size_t whole = values.size() / kPerWord * kPerWord;
#pragma GCC unroll 4
  for (size_t i = 0; i < whole; i += kPerWord) {
    auto* at = reinterpret_cast<std::byte*>(&values[i]);
    const auto ranks = Load<uint64_t>(at);
    uint64_t word = 0;
    for (size_t shift = 0; shift < 64; shift += 8 * sizeof(T)) {
      word |= uint64_t{entries[static_cast<T>(ranks >> shift)]} << shift;
    }
    Store(word, at);
  }
  for (T& value : values.subspan(whole)) value = entries[value];
}

#if HEADRACE_AVX512
// Returns the entry of `table` for each rank. Bits of a rank beyond the table's size are ignored.
template <size_t kVectors, class T>
HWY_INLINE hn::Vec512<T> Choose(const hn::Vec512<T>* table, hn::Vec512<T> ranks) {
  if constexpr (kVectors > 2) {
    const auto half = hn::Set(hn::Full512<T>(), kVectors / 2 * 64 / sizeof(T));
    return hn::IfThenElse(hn::TestBit(ranks, half),
                          Choose<kVectors / 2>(table + kVectors / 2, ranks),
                          Choose<kVectors / 2>(table, ranks));
    // Highway 1.0 has no lookup in two vectors.
  } else if constexpr (sizeof(T) == 2) {
    return {_mm512_permutex2var_epi16(table[0].raw, ranks.raw, table[1].raw)};
  } else if constexpr (sizeof(T) == 4) {
    return {_mm512_permutex2var_epi32(table[0].raw, ranks.raw, table[1].raw)};
  } else {
    return {_mm512_permutex2var_epi64(table[0].raw, ranks.raw, table[1].raw)};
  }
}

template <size_t kVectors, class T>
void LookUpInRegisters(std::span<const T> entries, std::span<T> values) {
  constexpr size_t kStep = 64 / sizeof(T);
  if constexpr (kVectors > 2) {
    if (entries.size() <= kVectors / 2 * kStep)
      return LookUpInRegisters<kVectors / 2>(entries, values);
  }
  const hn::Full512<T> d;
  std::array<hn::Vec512<T>, kVectors> table;  // NOLINT(*-member-init)
#pragma GCC unroll 16
  for (size_t i = 0; i < kVectors; ++i) {
    const size_t first = std::min(i * kStep, entries.size());
    table[i] =
        entries.size() - first >= kStep
            ? hn::LoadU(d, entries.data() + first)
            : hn::MaskedLoad(hn::FirstN(d, entries.size() - first), d, entries.data() + first);
  }
  T* at = values.data();
  size_t left = values.size();
  for (; left >= kStep; left -= kStep, at += kStep)
    hn::StoreU(Choose<kVectors>(table.data(), hn::LoadU(d, at)), d, at);
  const auto rest = hn::FirstN(d, left);
  hn::BlendedStore(Choose<kVectors>(table.data(), hn::MaskedLoad(rest, d, at)), rest, d, at);
}
#endif

template <class T>
void LookUpKernel(std::span<const T> entries, std::span<T> values) {
#if HEADRACE_AVX512
  // With 8-byte entries a step looks up so few ranks that only a table of half the vectors pays.
  constexpr size_t kVectors = kEntriesInRegisters * 4 / 64 / (sizeof(T) == 8 ? 2 : 1);
  if constexpr (sizeof(T) > 1) {
    if (entries.size_bytes() <= 64 * kVectors) return LookUpInRegisters<kVectors>(entries, values);
  }
#endif
  LookUpInMemory(entries.data(), values);
}

HEADRACE_EACH_WIDTH(LookUpKernel);

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HEADRACE_EXPORT_EACH_WIDTH(LookUpKernel)

template <class T>
void LookUp(std::span<const T> entries, std::span<T> values) {
  BestLookUpKernel<T>()(entries, values);
}

#define HEADRACE_INSTANTIATE(T) template void LookUp(std::span<const T>, std::span<T>);
HEADRACE_FOR_EACH_UNSIGNED(HEADRACE_INSTANTIATE)

}  // namespace headrace
#endif
