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
  // Flipping the top bit turns unsigned order into signed order, which every CPU can compare.
  using Signed = std::make_signed_t<T>;
  const T flip = as_signed ? T{0} : static_cast<T>(T{1} << (8 * sizeof(T) - 1));
  // Keeping two vectors of minima and two of maxima means that no comparison waits for the last.
  constexpr size_t kStep = 2 * kLanes<T>;
  std::array<Signed, kStep> lows{};
  lows.fill(static_cast<Signed>(values[0] ^ flip));
  std::array<Signed, kStep> highs = lows;
  const Tag<Signed> d;
  const auto load = [&](size_t at) HWY_ATTR {
    return hn::BitCast(d, hn::Xor(hn::LoadU(Tag<T>(), values + at), hn::Set(Tag<T>(), flip)));
  };
  if (count < kStep) {
    for (size_t i = 0; i < count; ++i) lows[i] = highs[i] = static_cast<Signed>(values[i] ^ flip);
  } else {
    // The last values come first, so that the loop needs no tail.
    auto low0 = load(count - kStep), low1 = load(count - kLanes<T>);
    auto high0 = low0, high1 = low1;
    for (size_t i = 0; i + kStep < count; i += kStep) {
      const auto first = load(i), second = load(i + kLanes<T>);
      low0 = hn::Min(low0, first);
      low1 = hn::Min(low1, second);
      high0 = hn::Max(high0, first);
      high1 = hn::Max(high1, second);
    }
    hn::StoreU(hn::Min(low0, low1), d, lows.data());
    hn::StoreU(hn::Max(high0, high1), d, highs.data());
  }
  Signed low = lows[0];
  Signed high = highs[0];
  for (size_t i = 0; i < kStep; ++i) {
    low = std::min(low, lows[i]);
    high = std::max(high, highs[i]);
  }
  return {static_cast<T>(static_cast<T>(low) ^ flip), static_cast<T>(static_cast<T>(high) ^ flip)};
}

class BitWriter {
 public:
  explicit BitWriter(std::byte* out) : out_(out) {}

  // Appends `code`, which has `width` bits, from 1 to 64.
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

// Packs whole vectors of codes, narrowed to `Code` first. Returns how many values it packed.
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
// Returns how many values it decoded.
template <class Lane, bool kSpills, class T>
size_t UnpackVectors(ByteSpan packed, Frame<T> frame, size_t first, T* HWY_RESTRICT out,
                     size_t count) {
  constexpr size_t kPerBlock = 16 / sizeof(Lane);
  // The shuffle that fills each lane with its low byte.
  alignas(16) static constexpr auto kLowBytes = [] {
    std::array<Lane, kPerBlock> lanes{};
    for (size_t i = 0; i < kPerBlock; ++i)
      lanes[i] = static_cast<Lane>(i * sizeof(Lane) * 0x0101010101010101);
    return lanes;
  }();
  const Tag<Lane> d;
  const hn::Repartition<uint8_t, Tag<Lane>> bytes_tag;

  const size_t start = first * frame.width / 8;
  std::array<size_t, 8 / kPerBlock + 1> blocks{};
  const size_t skip = first * frame.width % 8;
  for (size_t i = 0; i < 8; i += kPerBlock) blocks[i / kPerBlock] = (skip + i * frame.width) / 8;
  // The shuffles and shifts are computed as vectors, since loading a vector that was just stored
  // lane by lane would stall.
  std::array<Lane, 8> shuffles{};
  std::array<Lane, 8> shifts{};
  for (size_t i = 0; i < 8; i += kLanes<Lane>) {
    const hn::Repartition<uint16_t, Tag<Lane>> halves;
    const auto times_width = [&](auto v) HWY_ATTR {
      const auto width = hn::Set(halves, static_cast<uint16_t>(frame.width));
      return hn::Add(hn::BitCast(d, hn::Mul(hn::BitCast(halves, v), width)),
                     hn::Set(d, static_cast<Lane>(skip)));
    };
    const auto numbers = hn::Iota(d, i);
    const auto bits = times_width(numbers);
    const auto block_bits = times_width(hn::AndNot(hn::Set(d, kPerBlock - 1), numbers));
    const auto bytes = hn::Sub(hn::ShiftRight<3>(bits), hn::ShiftRight<3>(block_bits));
    hn::StoreU(hn::Add(hn::TableLookupBytes(bytes, hn::LoadDup128(d, kLowBytes.data())),
                       hn::Set(d, static_cast<Lane>(0x0706050403020100))),
               d, &shuffles[i]);
    hn::StoreU(hn::And(bits, hn::Set(d, 7)), d, &shifts[i]);
  }
  const auto mask = hn::Set(d, static_cast<Lane>(LowBits(frame.width)));
  const auto decode = [&](const uint8_t* from, size_t steps) HWY_ATTR {
#pragma GCC unroll 2
    for (; steps > 0; --steps, from += frame.width, out += 8) {
      for (size_t i = 0; i < 8; i += kLanes<Lane>) {
        const auto gather = [&](const uint8_t* at) HWY_ATTR {
          return hn::TableLookupBytes(
              LoadBlocks(bytes_tag, at + blocks[i / kPerBlock], at + blocks[i / kPerBlock + 1]),
              hn::LoadU(d, shuffles.data() + i));
        };
        const auto shift = hn::LoadU(d, shifts.data() + i);
        auto codes = hn::Shr(gather(from), shift);
        if constexpr (kSpills) {
          codes = hn::Or(codes, hn::Shl(gather(from + 1), hn::Sub(hn::Set(d, 8), shift)));
        }
        StoreAs(hn::And(codes, mask), frame.reference, out + i);
      }
    }
  };
  const ByteSpan rest = packed.subspan(start);
  const size_t reach = blocks[8 / kPerBlock - 1] + 17;
  size_t steps = count / 8;
  while (steps > 0 && (steps - 1) * frame.width + reach > rest.size()) --steps;
  decode(Raw(rest.data()), steps);
  if (steps < count / 8) {
    // The last loads would pass the end of `packed`, so they read a copy.
    std::array<std::byte, 160> padded;  // NOLINT(*-member-init): the rest is masked off
    std::ranges::copy(rest.subspan(steps * frame.width), padded.begin());
    decode(Raw(padded.data()), count / 8 - steps);
  }
  return count / 8 * 8;
}
#endif

#if HEADRACE_AVX512
// Decodes sixteen codes of up to 31 bits at a step: they fill whole bytes and fit one vector. Each
// code lies in the word where it starts and the next, which permutes bring to its lane. Masked
// loads and stores handle the last, partial step.
template <class T>
void UnpackSixteens(ByteSpan packed, Frame<T> frame, size_t first, T* HWY_RESTRICT out,
                    size_t count) {
  const hn::Full512<uint32_t> d;
  const hn::Full512<uint8_t> bytes_tag;
  const size_t skip = first * frame.width % 8;
  const auto starts = hn::Add(hn::Mul(hn::Iota(d, 0), hn::Set(d, frame.width)),
                              hn::Set(d, static_cast<uint32_t>(skip)));
  const auto words = hn::ShiftRight<5>(starts);
  const auto low = hn::IndicesFromVec(d, words);
  const auto high = hn::IndicesFromVec(d, hn::Min(hn::Add(words, hn::Set(d, 1)), hn::Set(d, 15)));
  const auto down = hn::And(starts, hn::Set(d, 31));
  const auto up = hn::Sub(hn::Set(d, 32), down);  // on x86, a shift by 32 gives 0
  const auto mask = hn::Set(d, static_cast<uint32_t>(LowBits(frame.width)));
  const auto bytes_of = [&](size_t codes) HWY_ATTR {
    return hn::FirstN(bytes_tag, CeilDiv(skip + codes * frame.width, 8));
  };
  const auto decode = [&](const uint8_t* from, hn::Mask512<uint8_t> needed) HWY_ATTR {
    const auto v = hn::BitCast(d, hn::MaskedLoad(needed, bytes_tag, from));
    return hn::And(hn::Or(hn::Shr(hn::TableLookupLanes(v, low), down),
                          hn::Shl(hn::TableLookupLanes(v, high), up)),
                   mask);
  };
  const uint8_t* from = Raw(packed.data()) + first * frame.width / 8;
  const auto whole = bytes_of(16);
  for (; count >= 16; count -= 16, from += 2 * frame.width, out += 16)
    StoreAs(decode(from, whole), frame.reference, out);
  if (count == 0) return;
  alignas(64) std::array<T, 16> last;  // NOLINT(*-member-init)
  StoreAs(decode(from, bytes_of(count)), frame.reference, last.data());
  const hn::CappedTag<T, 16> values_tag;
  for (size_t i = 0; i < count; i += hn::Lanes(values_tag)) {
    hn::BlendedStore(hn::Load(values_tag, &last[i]), hn::FirstN(values_tag, count - i), values_tag,
                     out + i);
  }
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
#if HEADRACE_AVX512
  if (frame.width < 32) return UnpackSixteens(packed, frame, first, out, count);
#endif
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
