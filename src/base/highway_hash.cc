// The algorithm is that of "Fast keyed hash/pseudo-random function using SIMD multiply and permute"
// (Alakuijala, Cox and Wassenberg, 2016).
#include "base/highway_hash.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/highway_hash.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

#include "base/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

using Words = std::array<uint64_t, 4>;

// Each 16 bytes of one half of the state are added to the other half in this order.
alignas(16) constexpr std::array<uint8_t, 16> kZipper = {3,  12, 2,  5,  14, 1, 15, 0,
                                                         11, 4,  10, 13, 9,  6, 8,  7};

struct HashState {
  // Mixes in `count` packets of 32 bytes.
  HWY_INLINE void Update(const std::byte* packets, size_t count) {
#if HWY_TARGET == HWY_SCALAR
    const auto add_zipped = [](const Words& from, Words& to) {
      for (size_t byte = 0; byte < sizeof(Words); ++byte) {
        const size_t source = byte / 16 * 16 + kZipper[byte % 16];
        to[byte / 8] += (from[source / 8] >> source % 8 * 8 & 0xff) << byte % 8 * 8;
      }
    };
    for (; count > 0; --count, packets += sizeof(Words)) {
      for (size_t i = 0; i < v0.size(); ++i) {
        v1[i] += mul0[i] + Load<uint64_t>(packets + 8 * i);
        mul0[i] ^= (v1[i] & UINT32_MAX) * (v0[i] >> 32);
        v0[i] += mul1[i];
        mul1[i] ^= (v0[i] & UINT32_MAX) * (v1[i] >> 32);
      }
      add_zipped(v1, v0);
      add_zipped(v0, v1);
    }
#else
    const Tag<uint64_t> d;
    const Tag<uint32_t> halves;
    const Tag<uint8_t> bytes;
    const auto zipper = hn::BitCast(d, hn::LoadDup128(bytes, kZipper.data()));
    // The lanes of narrow vectors never meet, so each vector takes all packets in turn.
    for (size_t lane = 0; lane < v0.size(); lane += kLanes<uint64_t>) {
      auto a = hn::LoadU(d, &v0[lane]);
      auto b = hn::LoadU(d, &v1[lane]);
      auto m0 = hn::LoadU(d, &mul0[lane]);
      auto m1 = hn::LoadU(d, &mul1[lane]);
      for (size_t i = 0; i < count; ++i) {
        const auto packet = hn::LoadU(bytes, Raw(packets + i * sizeof(Words) + 8 * lane));
        b = hn::Add(b, hn::Add(m0, hn::BitCast(d, packet)));
        m0 = hn::Xor(
            m0, hn::MulEven(hn::BitCast(halves, b), hn::BitCast(halves, hn::ShiftRight<32>(a))));
        a = hn::Add(a, m1);
        m1 = hn::Xor(
            m1, hn::MulEven(hn::BitCast(halves, a), hn::BitCast(halves, hn::ShiftRight<32>(b))));
        a = hn::Add(a, hn::TableLookupBytes(b, zipper));
        b = hn::Add(b, hn::TableLookupBytes(a, zipper));
      }
      hn::StoreU(a, d, &v0[lane]);
      hn::StoreU(b, d, &v1[lane]);
      hn::StoreU(m0, d, &mul0[lane]);
      hn::StoreU(m1, d, &mul1[lane]);
    }
#endif
  }

  // Mixes in the last 1 to 31 bytes.
  HWY_INLINE void UpdateWithRest(ByteSpan rest) {
    const size_t size = rest.size();
    for (uint64_t& word : v0) word += size << 32 | size;
    auto halves = std::bit_cast<std::array<uint32_t, 8>>(v1);
    for (uint32_t& half : halves) half = std::rotl(half, static_cast<int>(size));
    v1 = std::bit_cast<Words>(halves);

    std::array<std::byte, sizeof(Words)> packet{};
    const ByteSpan odd = rest.last(size % 4);
    std::ranges::copy(rest.first(size - odd.size()), packet.begin());
    if (size >= 16) {
      std::ranges::copy(rest.last(4), packet.end() - 4);
    } else if (!odd.empty()) {
      std::ranges::copy(std::array{odd.front(), odd[odd.size() / 2], odd.back()}, &packet[16]);
    }
    Update(packet.data(), 1);
  }

  Words mul0 = {0xdbe6d5d5fe4cce2f, 0xa4093822299f31d0, 0x13198a2e03707344, 0x243f6a8885a308d3};
  Words mul1 = {0x3bd39e10cb0ef593, 0xc0acf169b5f18a8c, 0xbe5466cf34e90c6c, 0x452821e638d01377};
  Words v0 = mul0;
  Words v1 = mul1;
};

uint64_t HighwayHashKernel(const HighwayKey& key, ByteSpan bytes) {
  HashState state;
  for (size_t i = 0; i < key.size(); ++i) {
    state.v0[i] ^= key[i];
    state.v1[i] ^= std::rotl(key[i], 32);
  }
  state.Update(bytes.data(), bytes.size() / sizeof(Words));
  if (const size_t rest = bytes.size() % sizeof(Words)) state.UpdateWithRest(bytes.last(rest));
  for (int round = 0; round < 4; ++round) {
    Words swapped{};
    for (size_t i = 0; i < swapped.size(); ++i) swapped[i] = std::rotl(state.v0[i ^ 2], 32);
    state.Update(std::as_bytes(std::span(swapped)).data(), 1);
  }
  return state.v0[0] + state.v1[0] + state.mul0[0] + state.mul1[0];
}

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HWY_EXPORT(HighwayHashKernel);

uint64_t HighwayHash(const HighwayKey& key, ByteSpan bytes) {
  return HWY_DYNAMIC_DISPATCH(HighwayHashKernel)(key, bytes);
}

}  // namespace headrace
#endif
