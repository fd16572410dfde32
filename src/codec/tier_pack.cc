#include "codec/tier_pack.h"

#include <algorithm>
#include <bit>

#include "codec/bitpack.h"
#include "codec/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/tier_pack.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

#include "base/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

std::optional<uint64_t> ChooseTiersKernel(const Cuts& cuts, Tiers& tiers) {
  constexpr int32_t kNever = 1 << 28;
  // best[t][to] is the cheapest way for t tiers to end at cut `to`: its cost above the low byte,
  // and in that byte the cut at which the last of them starts.
  std::array<std::array<int32_t, Cuts::kMost>, 5> best{};
  for (auto& row : best) std::fill(row.begin() + 1, row.end(), kNever);
  const Tag<int32_t> d;
  for (size_t from = 0; from + 1 < cuts.count; ++from) {
    const auto start = hn::Set(d, static_cast<int32_t>(from));
    for (size_t to = (from + 1) & ~(kLanes<int32_t> - 1); to < cuts.count; to += kLanes<int32_t>) {
      const auto span =
          hn::Sub(hn::LoadU(d, &cuts.distances[to]), hn::Set(d, cuts.distances[from] + 1));
      // A float's exponent gives the bit width, or one too many where it was rounded up.
      const auto exponent = hn::ShiftRight<23>(hn::BitCast(d, hn::ConvertTo(Tag<float>(), span)));
      const auto width = hn::Max(hn::Sub(exponent, hn::Set(d, 126)), hn::Zero(d));
      const auto values = hn::Sub(hn::LoadU(d, &cuts.below[to]), hn::Set(d, cuts.below[from]));
      const auto is_out = hn::Or(hn::Lt(span, hn::Zero(d)), hn::Gt(width, hn::Set(d, kWidestTier)));
      const auto cost = hn::IfThenElse(is_out, hn::Set(d, kNever),
                                       hn::Or(hn::ShiftLeft<8>(hn::Mul(width, values)), start));
      for (size_t tier = 0; tier < 4; ++tier) {
        const auto total = hn::Add(cost, hn::Set(d, best[tier][from] & ~0xff));
        hn::StoreU(hn::Min(total, hn::LoadU(d, &best[tier + 1][to])), d, &best[tier + 1][to]);
      }
    }
  }
  if (best[4][cuts.count - 1] >= kNever) return std::nullopt;
  for (size_t tier = 4, to = cuts.count - 1; tier > 0 && to > 0; --tier) {
    const size_t from = best[tier][to] & 0xff;
    tiers.bases[tier - 1] = static_cast<uint32_t>(cuts.distances[from]);
    tiers.widths[tier - 1] =
        static_cast<uint8_t>(BitWidth(cuts.distances[to] - 1 - cuts.distances[from]));
    to = from;
  }
  return best[4][cuts.count - 1] >> 8;
}

// How many values are processed at a time. Arrays of this length are left uninitialized: clearing
// them would cost as much as filling them.
// NOLINTBEGIN(*-member-init)
inline constexpr size_t kBlock = 512;

template <class T>
size_t PackTiersKernel(const T* values, size_t count, T reference, const Tiers& tiers,
                       std::byte* selectors, std::byte* out) {
  std::array<uint32_t, 4> widest_first = {0, 1, 2, 3};
  std::ranges::stable_sort(widest_first, std::greater(), [&](size_t i) { return tiers.widths[i]; });
  std::byte* at = out;
  uint64_t word = 0;
  unsigned used = 0;
  for (size_t first = 0; first < count; first += kBlock) {
    const size_t size = std::min(kBlock, count - first);
    std::array<uint32_t, kBlock> distances, codes, kinds;  // a kind is width << 8 | tier
    for (size_t i = 0; i < size; ++i) {
      distances[i] = static_cast<uint32_t>(static_cast<T>(values[first + i] - reference));
      codes[i] = kinds[i] = 0;
    }
    for (size_t i = size; i % 4 != 0; ++i) codes[i] = kinds[i] = 0;
    for (const uint32_t tier : widest_first) {
      const uint32_t base = tiers.bases[tier];
      const uint32_t width = tiers.widths[tier];
      for (size_t i = 0; i < size; ++i) {
        const uint32_t code = distances[i] - base;
        const uint32_t fits = code >> width == 0 ? UINT32_MAX : 0;
        codes[i] ^= (codes[i] ^ code) & fits;
        kinds[i] ^= (kinds[i] ^ (width << 8 | tier)) & fits;
      }
    }
    for (size_t i = 0; i < size; i += 4) {
      *selectors++ = static_cast<std::byte>(kinds[i] | kinds[i + 1] << 2 | kinds[i + 2] << 4 |
                                            kinds[i + 3] << 6);
    }
    for (size_t i = 0; i < size; i += 2) {
      word |= (codes[i] | uint64_t{codes[i + 1]} << (kinds[i] >> 8)) << used;
      used += (kinds[i] + kinds[i + 1]) >> 8;
      Store(word, at);
      at += used / 8;
      word >>= used / 8 * 8;
      used %= 8;
    }
  }
  return static_cast<size_t>(at - out) + (used > 0 ? 1 : 0);
}

// Returns the total bits of the codes that belong to `selectors`.
inline uint64_t CodeBits(ByteSpan selectors, const Tiers& tiers) {
  constexpr uint64_t kLowBits = 0x5555555555555555;
  int64_t odd = 0, high = 0, both = 0;
  const auto count = [&](uint64_t word) HWY_ATTR {
    odd += std::popcount(word & kLowBits);
    high += std::popcount(word >> 1 & kLowBits);
    both += std::popcount(word & word >> 1 & kLowBits);
  };
  size_t i = 0;
  for (; i + 8 <= selectors.size(); i += 8) count(Load<uint64_t>(&selectors[i]));
  for (; i < selectors.size(); ++i) count(static_cast<uint64_t>(selectors[i]));
  const auto all = static_cast<int64_t>(4 * selectors.size());
  return static_cast<uint64_t>((all - odd - high + both) * tiers.widths[0] +
                               (odd - both) * tiers.widths[1] + (high - both) * tiers.widths[2] +
                               both * tiers.widths[3]);
}

// Decodes in two passes. The first works on bytes, a vector of selectors at a time, and finds where
// each code starts. Four codes span at most 16 bytes, so the second needs one load and one byte
// shuffle to bring them into lanes of their own.
class Block {
 public:
  static constexpr size_t kStep = 32;  // both passes take a multiple of so many values

  explicit Block(const Tiers& tiers) : tiers_(tiers) {}

  // The first pass: finds where each code starts, given that the first starts at `bit`, below 8.
  // Returns the bit at which the last code ends.
  uint32_t Locate(const std::byte* selectors, size_t count, uint32_t bit) {
#if HWY_TARGET == HWY_SCALAR
    for (size_t i = 0; i < count; ++i) {
      if (i % 4 == 0) starts_[i / 4] = bit / 8;
      const auto tier = static_cast<unsigned>(selectors[i / 4]) >> (i % 4 * 2) & 3;
      bytes_[i] = static_cast<uint8_t>(bit / 8 - starts_[i / 4]);
      shifts_[i] = static_cast<uint8_t>(bit % 8);
      tiers_times_4_[i] = static_cast<uint8_t>(4 * tier);
      bit += tiers_.widths[tier];
    }
    return bit;
#else
    const auto widths = hn::Set(d, std::bit_cast<uint32_t>(tiers_.widths));
    // The constant is hidden from the compiler, which would multiply by shifting, and the shifters
    // are the busiest units.
    uint32_t ones = 0x01010101;
    asm("" : "+r"(ones));
    const auto every_byte = hn::Set(d, ones);
    const auto store = [&](auto bytes, auto& to, size_t i)
                           HWY_ATTR { hn::StoreU(hn::BitCast(d8, bytes), d8, &to[i]); };
    // Three short loops overlap their steps far better than one long one does.
    constexpr size_t kValues = 4 * kLanes<uint32_t>;
    std::array<uint32_t, kBlock / 4> ends;
    for (size_t i = 0; i < count; i += kValues) {
      // Each lane holds four values' tiers, a byte each.
      auto tiers = hn::PromoteTo(d, hn::LoadU(narrow, Raw(selectors) + i / 4));
      tiers = hn::And(hn::Or(tiers, hn::ShiftLeft<12>(tiers)), hn::Set(d, 0x000f000f));
      tiers = hn::And(hn::Or(tiers, hn::ShiftLeft<6>(tiers)), hn::Set(d, 0x03030303));
      store(hn::ShiftLeft<2>(tiers), tiers_times_4_, i);
      hn::StoreU(hn::Mul(hn::TableLookupBytes(widths, tiers), every_byte), d, &ends[i / 4]);
    }
    auto carry = hn::Set(d, bit);
    for (size_t i = 0; i < count; i += kValues) {
      const auto sizes = hn::ShiftRight<24>(hn::LoadU(d, &ends[i / 4]));
      const auto sums = RunningSums(sizes);
      hn::StoreU(hn::Add(carry, hn::Sub(sums, sizes)), d, &starts_[i / 4]);
      carry = hn::Add(carry, LastLane(sums));
    }
    for (size_t i = 0; i < count; i += kValues) {
      const auto starts = hn::LoadU(d, &starts_[i / 4]);
      const auto bits = hn::Add(hn::ShiftLeft<8>(hn::LoadU(d, &ends[i / 4])),
                                hn::Mul(hn::And(starts, hn::Set(d, 7)), every_byte));
      hn::StoreU(hn::ShiftRight<3>(starts), d, &starts_[i / 4]);
      store(hn::And(hn::ShiftRight<3>(bits), hn::Set(d, 0x0f0f0f0f)), bytes_, i);
      store(hn::And(bits, hn::Set(d, 0x07070707)), shifts_, i);
    }
    return hn::GetLane(carry);
#endif
  }

  // Returns the bit at which the code of value `i` ends.
  [[nodiscard]] uint32_t End(size_t i) const {
    return 8 * (starts_[i / 4] + bytes_[i]) + shifts_[i] + tiers_.widths[tiers_times_4_[i] / 4];
  }

  // The second pass: decodes the codes that Locate() found. It loads up to 16 bytes past them.
  template <class T>
  void Decode(const std::byte* codes, size_t count, T reference, T* HWY_RESTRICT out) const {
#if HWY_TARGET == HWY_SCALAR
    for (size_t i = 0; i < count; ++i) {
      const unsigned tier = tiers_times_4_[i] / 4;
      const uint32_t word = Load<uint32_t>(codes + starts_[i / 4] + bytes_[i]) >> shifts_[i];
      const auto code = static_cast<uint32_t>(word & LowBits(tiers_.widths[tier]));
      out[i] = static_cast<T>(reference + (tiers_.bases[tier] + code));
    }
#else
    alignas(16) std::array<uint32_t, 4> masks, bases;
    for (size_t tier = 0; tier < 4; ++tier) {
      masks[tier] = (1U << tiers_.widths[tier]) - 1;
      bases[tier] = tiers_.bases[tier] + static_cast<uint32_t>(sizeof(T) < 8 ? reference : 0);
    }
    const auto mask_table = hn::LoadDup128(d, masks.data());
    const auto base_table = hn::LoadDup128(d, bases.data());
    const auto lane_bytes = hn::Mul(hn::Iota(d, 0), hn::Set(d, 0x01010101));
    // For each lane, the shuffle that takes four bytes from the one that `from` names.
    const auto shuffle_of = [&](const uint8_t* from) HWY_ATTR {
      const auto eight = hn::Set(d64, Load<uint64_t>(reinterpret_cast<const std::byte*>(from)));
      return hn::Add(hn::TableLookupBytes(eight, lane_bytes), hn::Set(d, 0x03020100));
    };
#pragma GCC unroll 4
    for (size_t four = 0; four < count / 4; four += kLanes<uint32_t> / 4) {
      const size_t i = 4 * four;
      const auto words = hn::TableLookupBytes(
          LoadBlocks(d8, Raw(codes) + starts_[four], Raw(codes) + starts_[four + 1]),
          shuffle_of(&bytes_[i]));
      const auto tier = shuffle_of(&tiers_times_4_[i]);
      const auto code = hn::And(hn::Shr(words, hn::PromoteTo(d, hn::LoadU(narrow, &shifts_[i]))),
                                hn::TableLookupBytes(mask_table, tier));
      StoreAs(hn::Add(code, hn::TableLookupBytes(base_table, tier)),
              sizeof(T) < 8 ? T{0} : reference, out + i);
    }
#endif
  }

 private:
#if HWY_TARGET != HWY_SCALAR
  static constexpr Tag<uint32_t> d{};
  static constexpr Tag<uint8_t> d8{};
  static constexpr Tag<uint64_t> d64{};
  static constexpr hn::Rebind<uint8_t, Tag<uint32_t>> narrow{};
#endif

  Tiers tiers_;
  std::array<uint32_t, kBlock / 4 + 1> starts_;  // the byte at which each group of 4 codes starts
  std::array<uint8_t, kBlock + 8> bytes_;        // each code's first byte, counted from its group's
  std::array<uint8_t, kBlock> shifts_;           // each code's first bit within that byte
  std::array<uint8_t, kBlock + 8> tiers_times_4_;
};

template <class T>
bool UnpackTiersKernel(ByteSpan selectors, ByteSpan codes, T reference, const Tiers& tiers,
                       size_t first, T* out, size_t count) {
  const size_t end = first + count;
  Block block(tiers);
  uint64_t bit = CodeBits(selectors.first(first / 4), tiers);
  for (size_t at = first / 4 * 4, size = 0; at < end; at += size) {
    // A ragged start or end is a block of its own, so that only it goes through a copy.
    size = std::min(at < first ? Block::kStep : kBlock, end - at);
    if (size > Block::kStep) size -= size % Block::kStep;
    const size_t padded = CeilDiv(size, Block::kStep) * Block::kStep;
    // A pass that would read past the end of its input reads a copy instead.
    std::array<std::byte, PackedSize(kBlock, kWidestTier) + 32> spare;
    const std::byte* from = &selectors[at / 4];
    if (selectors.size() - at / 4 < padded / 4) {
      std::memset(spare.data(), 0, kBlock / 4);
      from = static_cast<std::byte*>(std::memcpy(spare.data(), from, selectors.size() - at / 4));
    }
    const uint32_t last_bit = block.Locate(from, padded, bit % 8);
    if (bit / 8 + CeilDiv(block.End(size - 1), 8) > codes.size()) return false;
    const ByteSpan rest = codes.subspan(bit / 8);
    from = rest.data();
    if (rest.size() < last_bit / 8 + 16) {
      std::ranges::copy(rest, spare.begin());
      from = spare.data();
    }
    if (at >= first && size == padded) {
      block.Decode(from, size, reference, out + (at - first));
    } else {
      std::array<T, Block::kStep> values;
      block.Decode(from, padded, reference, values.data());
      const size_t skip = first - std::min(first, at);
      std::copy(&values[skip], values.data() + size, out + (at + skip - first));
    }
    bit = bit / 8 * 8 + last_bit;
  }
  return true;
}
// NOLINTEND(*-member-init)

HEADRACE_EACH_WIDTH(PackTiersKernel);
HEADRACE_EACH_WIDTH(UnpackTiersKernel);

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HEADRACE_EXPORT_EACH_WIDTH(PackTiersKernel)
HEADRACE_EXPORT_EACH_WIDTH(UnpackTiersKernel)
HWY_EXPORT(ChooseTiersKernel);

std::optional<uint64_t> ChooseTiers(const Cuts& cuts, Tiers& tiers) {
  return HWY_DYNAMIC_DISPATCH(ChooseTiersKernel)(cuts, tiers);
}

template <class T>
size_t PackTiers(std::span<const T> values, T reference, const Tiers& tiers, std::byte* selectors,
                 std::byte* codes) {
  return BestPackTiersKernel<T>()(values.data(), values.size(), reference, tiers, selectors, codes);
}

template <class T>
bool UnpackTiers(ByteSpan selectors, ByteSpan codes, T reference, const Tiers& tiers, size_t first,
                 std::span<T> out) {
  return out.empty() || BestUnpackTiersKernel<T>()(selectors, codes, reference, tiers, first,
                                                   out.data(), out.size());
}

#define HEADRACE_INSTANTIATE(T)                                                           \
  template size_t PackTiers(std::span<const T>, T, const Tiers&, std::byte*, std::byte*); \
  template bool UnpackTiers(ByteSpan, ByteSpan, T, const Tiers&, size_t, std::span<T>);
HEADRACE_FOR_EACH_UNSIGNED(HEADRACE_INSTANTIATE)

}  // namespace headrace
#endif
