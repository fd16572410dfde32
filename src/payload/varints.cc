#include "payload/varints.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "payload/varints.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

#include "base/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

// Bit i is the top bit of byte i, for 64 bytes: set where a varint goes on.
HWY_INLINE uint64_t ContinuationBits(const std::byte* at) {
  uint64_t bits = 0;
#if HWY_TARGET == HWY_SCALAR
  for (size_t i = 0; i < 64; ++i) bits |= static_cast<uint64_t>(at[i] >> 7) << i;
#elif HEADRACE_AVX512
  const hn::Full512<int8_t> d;
  bits = hn::Lt(hn::LoadU(d, reinterpret_cast<const int8_t*>(at)), hn::Zero(d)).raw;
#else
  const Tag<int8_t> d;
  for (size_t i = 0; i < 64; i += kLanes<int8_t>) {
    const auto v = hn::LoadU(d, reinterpret_cast<const int8_t*>(at + i));
    bits |= uint64_t{BitsOf(d, hn::Lt(v, hn::Zero(d)))} << i;
  }
#endif
  return bits;
}

size_t CountVarintsKernel(const std::byte* at, size_t size) {
  if (size == 0) return 0;
  if (at[size - 1] >= std::byte{0x80}) return kBadVarints;
  // Windows overlap by more than nine bytes, so that any ten in a row lie within one.
  constexpr size_t kStride = 54;
  size_t continued = 0;
  uint64_t too_long = 0;
  for (size_t i = 0; i < size; i += kStride) {
    const uint64_t bits =
        ContinuationBits(at + i) & LowBits(static_cast<unsigned>(std::min<size_t>(size - i, 64)));
    continued += static_cast<size_t>(std::popcount(bits & LowBits(kStride)));
    const uint64_t two = bits & bits >> 1;
    const uint64_t four = two & two >> 2;
    too_long |= four & four >> 4 & two >> 8;
  }
  return too_long != 0 ? kBadVarints : size - continued;
}

// Each step of decoding takes the varints that start within this many bytes. It loads 64 bytes, so
// it also sees where they end.
constexpr unsigned kStep = 48;

#if HWY_TARGET != HWY_SCALAR
// For each pattern of where varints start among eight bytes, the byte shuffle that puts the four
// bytes from each start into a 32-bit lane.
[[maybe_unused]] alignas(64) constexpr auto kGathers = [] {
  std::array<std::array<uint32_t, 8>, 256> table{};
  for (unsigned starts = 0; starts < 256; ++starts) {
    size_t lane = 0;
    for (uint32_t byte = 0; byte < 8; ++byte) {
      if ((starts >> byte & 1) != 0) table[starts][lane++] = byte * 0x01010101 + 0x03020100;
    }
  }
  return table;
}();

// Decodes varints of at most four bytes, with no branch on their lengths. They are first gathered,
// a word for each, so that the arithmetic is then done on full vectors.
class ShortVarints {
 public:
  static constexpr size_t kEnough = 512;

  [[nodiscard]] size_t count() const { return count_; }

  // Gathers the varints that start in the kStep bytes at `at`. `starts` has a bit set for each.
  HWY_INLINE void Gather(const std::byte* at, uint64_t starts) {
    size_t count = count_;
#if HEADRACE_AVX512
    // Lane i first takes the four bytes from byte i on. Each block of four lanes needs two words.
    const hn::Full512<uint32_t> d;
    const auto numbers = hn::Iota(d, 0);
    const auto in_block = hn::And(numbers, hn::Set(d, 3));
    const auto order = hn::Add(hn::Mul(in_block, hn::Set(d, 0x01010101)), hn::Set(d, 0x03020100));
    const auto all = hn::BitCast(d, hn::LoadU(hn::Full512<uint8_t>(), Raw(at)));
    for (unsigned byte = 0; byte < kStep; byte += 16) {
      const auto from =
          hn::Add(hn::Add(hn::ShiftRight<2>(numbers), in_block), hn::Set(d, byte / 4));
      const auto words = hn::TableLookupBytes(
          hn::TableLookupLanes(all, hn::IndicesFromVec(d, hn::Min(from, hn::Set(d, 15)))), order);
      const auto pattern = static_cast<uint16_t>(starts >> byte);
      hn::StoreU(hn::Compress(words, hn::Mask512<uint32_t>{pattern}), d, words_.data() + count);
      count += static_cast<size_t>(std::popcount(pattern));
    }
#else
    for (unsigned byte = 0; byte < kStep; byte += 8) {
      const auto pattern = static_cast<uint8_t>(starts >> byte);
      const auto bytes = hn::LoadDup128(hn::Repartition<uint8_t, D>(), Raw(at + byte));
      for (size_t lane = 0; lane < 8; lane += kLanes<uint32_t>) {
        const auto order = hn::Load(D(), kGathers[pattern].data() + lane);
        hn::StoreU(hn::TableLookupBytes(bytes, order), D(), words_.data() + count + lane);
      }
      count += static_cast<size_t>(std::popcount(pattern));
    }
#endif
    count_ = count;
  }

  // Decodes the gathered varints to `out`, and returns their end. It may write up to eight values
  // past that end.
  HWY_INLINE uint64_t* Flush(uint64_t* out) {
    const D d;
    const size_t count = std::exchange(count_, 0);
    for (size_t i = 0; i < count; i += hn::MaxLanes(d)) {
      auto v = hn::Load(d, words_.data() + i);
      // Keep the bits below the first clear top bit; and of those, no top bits.
      const auto tops = hn::Set(d, 0x80808080);
      const auto ends = hn::AndNot(v, tops);
      v = hn::And(hn::AndNot(tops, v), hn::Xor(ends, hn::Sub(ends, hn::Set(d, 1))));
      // a + 256 b becomes a + 128 b in each pair of bytes, and likewise for the two pairs.
      v = hn::Sub(v, hn::ShiftRight<1>(hn::And(v, hn::Set(d, 0xff00ff00))));
      v = hn::Or(hn::And(v, hn::Set(d, 0xffff)), hn::ShiftLeft<14>(hn::ShiftRight<16>(v)));
      const hn::Repartition<uint64_t, D> wide;
      const hn::Half<D> half;
      uint64_t* upper = out + std::min(i + hn::MaxLanes(wide), count);
      hn::StoreU(hn::PromoteTo(wide, hn::LowerHalf(half, v)), wide, out + i);
      hn::StoreU(hn::PromoteTo(wide, hn::UpperHalf(half, v)), wide, upper);
    }
    return out + count;
  }

 private:
  using D = hn::CappedTag<uint32_t, HEADRACE_AVX512 ? 16 : 8>;

  alignas(64) std::array<uint32_t, kEnough + kStep + 16> words_;
  size_t count_ = 0;
};
#endif

void DecodeVarintsKernel(const std::byte* at, size_t size, uint64_t* out) {
#if HWY_TARGET != HWY_SCALAR
  ShortVarints short_ones;
#endif
  uint64_t starts_here = 1;
  for (size_t i = 0; i < size; i += kStep) {
    const auto span = static_cast<unsigned>(std::min<size_t>(size - i, kStep));
    const uint64_t continues = ContinuationBits(at + i);
    uint64_t starts = (~continues << 1 | starts_here) & LowBits(span);
    starts_here = ~continues >> (kStep - 1) & 1;
#if HWY_TARGET != HWY_SCALAR
    const uint64_t two = continues & continues >> 1;
    const bool are_short = (starts & two & two >> 2) == 0;
    if (are_short) short_ones.Gather(at + i, starts);
    if (!are_short || short_ones.count() >= ShortVarints::kEnough || i + kStep >= size)
      out = short_ones.Flush(out);
    if (are_short) continue;
#endif
    for (; starts != 0; starts &= starts - 1) {
      const int byte = std::countr_zero(starts);
      *out++ =
          DecodeVarint(at + i + byte, static_cast<size_t>(std::countr_one(continues >> byte)) + 1);
    }
  }
}

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HWY_EXPORT(CountVarintsKernel);
HWY_EXPORT(DecodeVarintsKernel);

size_t CountVarints(ByteSpan packed) {
  return HWY_DYNAMIC_DISPATCH(CountVarintsKernel)(packed.data(), packed.size());
}

void DecodeVarints(ByteSpan packed, uint64_t* out) {
  HWY_DYNAMIC_DISPATCH(DecodeVarintsKernel)(packed.data(), packed.size(), out);
}

}  // namespace headrace
#endif
