// What our Highway kernels share. Include it after <hwy/highway.h>, once for each target.
#if defined(HEADRACE_BASE_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_BASE_SIMD_INL_H
#undef HEADRACE_BASE_SIMD_INL_H
#else
#define HEADRACE_BASE_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

// True on AVX-512 targets, for kernels that gain from its masks and wide permutes.
#define HEADRACE_AVX512 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Vectors of at most 32 bytes. The kernels shuffle bytes within 16-byte blocks, and eight values
// of any bit width fill whole bytes, so two blocks are the natural step.
template <class T>
using Tag = hn::CappedTag<T, 32 / sizeof(T)>;

template <class T>
inline constexpr size_t kLanes = hn::MaxLanes(Tag<T>());

inline const uint8_t* Raw(const std::byte* bytes) {
  return reinterpret_cast<const uint8_t*>(bytes);
}

#if HWY_TARGET != HWY_SCALAR
// Returns the mask as an integer whose bit i is set if lane i is.
template <class D>
HWY_INLINE uint32_t BitsOf(D d, hn::Mask<D> mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(d, mask, reinterpret_cast<uint8_t*>(&bits));
  return static_cast<uint32_t>(bits);
}

// Loads 16 bytes from `low`, and 16 more from `high` if the vector has room.
template <class D>
HWY_INLINE auto LoadBlocks(D d, const uint8_t* low, const uint8_t* high) {
  const hn::Full128<uint8_t> block;
  if constexpr (hn::MaxLanes(D()) == 16) {
    return hn::LoadU(block, low);
  } else {
    return hn::Combine(d, hn::LoadU(block, high), hn::LoadU(block, low));
  }
}

// Broadcasts the last lane of each 16-byte block across that block.
template <class V>
HWY_INLINE V LastOfBlock(V v) {
  using T = hn::TFromD<hn::DFromV<V>>;
  return hn::TableLookupBytes(
      v, hn::Set(hn::DFromV<V>(), static_cast<T>(0x0f0e0d0c0b0a0908 >> (64 - 8 * sizeof(T)))));
}

// Broadcasts the last lane across the whole vector.
template <class V>
HWY_INLINE V LastLane(V v) {
  const V last = LastOfBlock(v);
  if constexpr (sizeof(V) == 32) {
    return hn::ConcatUpperUpper(hn::DFromV<V>(), last, last);
  } else {
    return last;
  }
}

// Returns the inclusive prefix sums: each lane plus all the lanes before it.
template <class V>
HWY_INLINE V RunningSums(V v) {
  const hn::DFromV<V> d;
  constexpr size_t kSize = sizeof(hn::TFromD<decltype(d)>);
  if constexpr (kSize <= 1) v = hn::Add(v, hn::ShiftLeftBytes<1>(d, v));
  if constexpr (kSize <= 2) v = hn::Add(v, hn::ShiftLeftBytes<2>(d, v));
  if constexpr (kSize <= 4) v = hn::Add(v, hn::ShiftLeftBytes<4>(d, v));
  v = hn::Add(v, hn::ShiftLeftBytes<8>(d, v));
  if constexpr (sizeof(V) == 32)
    v = hn::Add(v, hn::ConcatLowerLower(d, LastOfBlock(v), hn::Zero(d)));
  return v;
}

// Stores every lane of `v` as the unsigned type `T`, plus `add`.
template <class T, class V>
HWY_INLINE void StoreAs(V v, T add, T* out) {
  using D = hn::DFromV<V>;
  if constexpr (sizeof(T) > sizeof(hn::TFromD<D>)) {
    const hn::Repartition<T, D> wide;
    const hn::Half<D> half;
    const auto base = hn::Set(wide, add);
    hn::StoreU(hn::Add(hn::PromoteTo(wide, hn::LowerHalf(half, v)), base), wide, out);
    hn::StoreU(hn::Add(hn::PromoteTo(wide, hn::UpperHalf(half, v)), base), wide,
               out + hn::Lanes(wide));
  } else if constexpr (sizeof(T) < sizeof(hn::TFromD<D>)) {
    const hn::Rebind<T, D> narrow;
    hn::StoreU(hn::Add(hn::TruncateTo(narrow, v), hn::Set(narrow, add)), narrow, out);
  } else {
    hn::StoreU(hn::Add(v, hn::Set(D(), add)), D(), out);
  }
}
#endif

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
