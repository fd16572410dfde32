#include "codec/bitpack.h"

#include <algorithm>
#include <array>
#include <limits>

#include "codec/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/bitpack.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

#include "base/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

template <class T>
Bounds<T> FindBoundsKernel(const T* values, size_t count, bool as_signed) {
  if (count == 0) return {};
  // Flipping the top bit turns signed order into unsigned order.
  const T flip = as_signed ? static_cast<T>(T{1} << (8 * sizeof(T) - 1)) : T{0};
  const Tag<T> d;
  auto lows = hn::Set(d, std::numeric_limits<T>::max());
  auto highs = hn::Zero(d);
  size_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    const auto v = hn::Xor(hn::LoadU(d, values + i), hn::Set(d, flip));
    lows = hn::Min(lows, v);
    highs = hn::Max(highs, v);
  }
  std::array<T, kLanes<T>> lanes{};
  hn::StoreU(lows, d, lanes.data());
  T low = std::ranges::min(lanes);
  hn::StoreU(highs, d, lanes.data());
  T high = std::ranges::max(lanes);
  for (; i < count; ++i) {
    low = std::min(low, static_cast<T>(values[i] ^ flip));
    high = std::max(high, static_cast<T>(values[i] ^ flip));
  }
  return {static_cast<T>(low ^ flip), static_cast<T>(high ^ flip)};
}

class BitWriter {
 public:
  explicit BitWriter(std::byte* out) : out_(out) {}

  // `code` has `width` bits, 1 to 64.
  void Put(uint64_t code, unsigned width) {
    word_ |= code << used_;
    if (used_ + width >= 64) {
      Store(word_, out_);
      out_ += 8;
      word_ = code >> 1 >> (63 - used_);
    }
    used_ = (used_ + width) % 64;
  }

  void Finish() { std::memcpy(out_, &word_, CeilDiv(used_, 8)); }

 private:
  std::byte* out_;
  uint64_t word_ = 0;
  unsigned used_ = 0;
};

#if HWY_TARGET != HWY_SCALAR
// Joins neighbouring codes of `width` bits, pair by pair, until each 64-bit lane is one long code.
template <class V>
HWY_INLINE auto JoinCodes(V codes, unsigned width) {
  using Lane = hn::TFromD<hn::DFromV<V>>;
  if constexpr (sizeof(Lane) == 8) {
    return codes;
  } else {
    const hn::RepartitionToWide<hn::DFromV<V>> d;
    const auto pairs = hn::BitCast(d, codes);
    const auto first = hn::And(pairs, hn::Set(d, std::numeric_limits<Lane>::max()));
    const auto second = hn::ShiftRight<8 * sizeof(Lane)>(pairs);
    return JoinCodes(hn::Or(first, hn::ShiftLeftSame(second, static_cast<int>(width))), 2 * width);
  }
}

// Packs whole vectors of codes, narrowed to `Code` first, and returns how many values that was.
template <class Code, class T>
size_t PackVectors(const T* values, size_t count, Frame<T> frame, BitWriter& writer) {
  const Tag<T> d;
  const hn::Rebind<Code, Tag<T>> codes_tag;
  const hn::Repartition<uint64_t, decltype(codes_tag)> words_tag;
  std::array<uint64_t, hn::MaxLanes(words_tag)> words{};
  size_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    const auto codes = hn::Sub(hn::LoadU(d, values + i), hn::Set(d, frame.reference));
    if constexpr (sizeof(Code) == sizeof(T)) {
      hn::StoreU(JoinCodes(codes, frame.width), words_tag, words.data());
    } else {
      hn::StoreU(JoinCodes(hn::TruncateTo(codes_tag, codes), frame.width), words_tag, words.data());
    }
    for (const uint64_t word : words) writer.Put(word, frame.width * (8 / sizeof(Code)));
  }
  return i;
}

// Decodes eight values at a step. They fill `width` whole bytes, so the byte shuffle and the bit
// shifts that bring each into a lane of its own are the same at every step. With `kSpills`, a
// shifted code may reach one byte past its lane, which a second load supplies.
// Returns how many values it decoded: it stops where a load would pass the end of `packed`.
template <class Lane, bool kSpills, class T>
size_t UnpackVectors(ByteSpan packed, Frame<T> frame, size_t first, T* out, size_t count) {
  constexpr size_t kPerBlock = 16 / sizeof(Lane);
  constexpr auto kEveryByte = static_cast<Lane>(0x0101010101010101);
  const Tag<Lane> d;
  const hn::Repartition<uint8_t, Tag<Lane>> bytes_tag;

  const size_t start = first * frame.width / 8;
  std::array<size_t, 8 / kPerBlock> blocks{};
  std::array<Lane, 8> shuffles{};
  std::array<Lane, 8> shifts{};
  for (size_t i = 0; i < 8; ++i) {
    const size_t bit = first * frame.width % 8 + i * frame.width;
    if (i % kPerBlock == 0) blocks[i / kPerBlock] = bit / 8;
    shuffles[i] =
        static_cast<Lane>((bit / 8 - blocks[i / kPerBlock]) * kEveryByte + 0x0706050403020100);
    shifts[i] = static_cast<Lane>(bit % 8);
  }
  const size_t reach = start + blocks.back() + 17;
  if (packed.size() < reach) return 0;
  const size_t steps = std::min(count / 8, (packed.size() - reach) / frame.width + 1);

  const auto mask = hn::Set(d, static_cast<Lane>(LowBits(frame.width)));
  const uint8_t* from = Raw(packed.data()) + start;
  for (size_t step = 0; step < steps; ++step, from += frame.width) {
    for (size_t i = 0; i < 8; i += kLanes<Lane>) {
      const auto gather = [&](const uint8_t* at) HWY_ATTR {
        const hn::Full128<uint8_t> block;
        const auto low = hn::LoadU(block, at + blocks[i / kPerBlock]);
        const auto shuffle = hn::LoadU(d, shuffles.data() + i);
        if constexpr (kLanes<Lane> == kPerBlock) {
          return hn::TableLookupBytes(low, shuffle);
        } else {
          const auto high = hn::LoadU(block, at + blocks[i / kPerBlock + 1]);
          return hn::TableLookupBytes(hn::Combine(bytes_tag, high, low), shuffle);
        }
      };
      const auto shift = hn::LoadU(d, shifts.data() + i);
      auto codes = hn::Shr(gather(from), shift);
      if constexpr (kSpills) {
        codes = hn::Or(codes, hn::Shl(gather(from + 1), hn::Sub(hn::Set(d, 8), shift)));
      }
      StoreAs(hn::And(codes, mask), frame.reference, out + 8 * step + i);
    }
  }
  return 8 * steps;
}
#endif

template <class T>
void PackBitsKernel(const T* values, size_t count, Frame<T> frame, std::byte* out) {
  if (frame.width == 0 || count == 0) return;
  BitWriter writer(out);
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  using Half = std::conditional_t<sizeof(T) == 8, uint32_t,
                                  std::conditional_t<sizeof(T) == 4, uint16_t, uint8_t>>;
  i = frame.width <= 8 * sizeof(Half) ? PackVectors<Half>(values, count, frame, writer)
                                      : PackVectors<T>(values, count, frame, writer);
#endif
  for (; i < count; ++i) writer.Put(static_cast<T>(values[i] - frame.reference), frame.width);
  writer.Finish();
}

inline uint64_t ReadCode(ByteSpan packed, size_t bit, unsigned width) {
  const ByteSpan rest = packed.subspan(bit / 8);
  uint64_t word = 0;
  if (rest.size() >= 8) {
    word = Load<uint64_t>(rest.data());
  } else {
    for (size_t i = 0; i < rest.size(); ++i) word |= static_cast<uint64_t>(rest[i]) << (8 * i);
  }
  word >>= bit % 8;
  if (bit % 8 + width > 64) word |= static_cast<uint64_t>(rest[8]) << (64 - bit % 8);
  return word & LowBits(width);
}

template <class T>
void UnpackBitsKernel(ByteSpan packed, Frame<T> frame, size_t first, T* out, size_t count) {
  if (frame.width == 0) {
    std::fill_n(out, count, frame.reference);
    return;
  }
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  if (frame.width <= 32 - 7) {
    i = UnpackVectors<uint32_t, false>(packed, frame, first, out, count);
  } else if constexpr (sizeof(T) >= 4) {
    if (frame.width <= 32) {
      i = UnpackVectors<uint32_t, true>(packed, frame, first, out, count);
    } else if constexpr (sizeof(T) == 8) {
      i = frame.width <= 64 - 7 ? UnpackVectors<uint64_t, false>(packed, frame, first, out, count)
                                : UnpackVectors<uint64_t, true>(packed, frame, first, out, count);
    }
  }
#endif
  for (; i < count; ++i) {
    out[i] =
        static_cast<T>(frame.reference + ReadCode(packed, (first + i) * frame.width, frame.width));
  }
}

HEADRACE_EACH_WIDTH(FindBoundsKernel);
HEADRACE_EACH_WIDTH(PackBitsKernel);
HEADRACE_EACH_WIDTH(UnpackBitsKernel);

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HEADRACE_EXPORT_EACH_WIDTH(FindBoundsKernel)
HEADRACE_EXPORT_EACH_WIDTH(PackBitsKernel)
HEADRACE_EXPORT_EACH_WIDTH(UnpackBitsKernel)

template <class T>
Bounds<T> FindBounds(std::span<const T> values, bool as_signed) {
  return BestFindBoundsKernel<T>()(values.data(), values.size(), as_signed);
}

template <class T>
void PackBits(std::span<const T> values, Frame<T> frame, std::byte* out) {
  BestPackBitsKernel<T>()(values.data(), values.size(), frame, out);
}

template <class T>
void UnpackBits(ByteSpan packed, Frame<T> frame, size_t first, std::span<T> out) {
  BestUnpackBitsKernel<T>()(packed, frame, first, out.data(), out.size());
}

#define HEADRACE_INSTANTIATE(T)                                     \
  template Bounds<T> FindBounds(std::span<const T>, bool);          \
  template void PackBits(std::span<const T>, Frame<T>, std::byte*); \
  template void UnpackBits(ByteSpan, Frame<T>, size_t, std::span<T>);
HEADRACE_FOR_EACH_UNSIGNED(HEADRACE_INSTANTIATE)

}  // namespace headrace
#endif
