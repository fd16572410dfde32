// A chunk's bytes in shared memory, and the leaves among them. A warp reads a leaf in steps of 128
// values, four neighbours to a lane.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <algorithm>

#include "cuda/layout.h"
#include "cuda/warp.cuh"

namespace headrace::cuda {

constexpr uint32_t kStep = 4 * kWarpSize;

// A warp's share of its block's shared memory.
struct Arena {
  // Returns the 32 bits that start at `bit`.
  [[nodiscard]] HEADRACE_DEVICE uint32_t Bits(uint32_t bit) const {
    const uint32_t* word = reinterpret_cast<const uint32_t*>(bytes) + bit / 32;
    return __funnelshift_r(word[0], word[1], bit);
  }
  template <class T>
  [[nodiscard]] HEADRACE_DEVICE Word<T> Load(uint32_t at) const {
    if constexpr (sizeof(T) == 8) {
      return Bits(8 * at) | uint64_t{Bits(8 * at + 32)} << 32;
    } else {
      return sizeof(T) == 1 ? bytes[at] : static_cast<T>(Bits(8 * at));
    }
  }

  // Returns the arena without its first `skipped` bytes, for a loop that moves by whole words. The
  // loop then reads the same position in each arena, so its shifts are computed only once.
  [[nodiscard]] HEADRACE_DEVICE Arena After(uint32_t skipped) const {
    return {bytes + skipped, size - skipped};
  }

  uint8_t* bytes;  // aligned to 16
  uint32_t size;
};

// Reads the bytes that Stage() copied to shared memory. After a failed check it stays just past the
// end, where what it reads means nothing but lies within the arena.
struct Cursor {
  // Reading the last values of a leaf touches up to this many bytes after it.
  static constexpr uint32_t kSlack = 48;

  [[nodiscard]] HEADRACE_DEVICE bool is_sound() const { return at <= end; }
  HEADRACE_DEVICE void Require(bool condition) { at = condition ? at : end + 1; }

  // Skips `size` bytes, and returns the offset at which they start.
  HEADRACE_DEVICE uint32_t Take(uint32_t size) {
    const uint32_t start = at;
    at = std::min(at + std::min(size, 1U << 31), end + 1);
    return start;
  }
  template <class T>
  HEADRACE_DEVICE Word<T> Read() {
    return arena.Load<T>(Take(sizeof(T)));
  }
  HEADRACE_DEVICE uint32_t Varint() {
    uint32_t number = 0;
#pragma unroll 1
    for (uint32_t shift = 0;; shift += 7) {
      const uint32_t byte = Read<uint8_t>();
      Require(shift < 28 || byte < 16);
      number |= byte % 128 << shift;
      if (byte < 128 || !is_sound()) return number;
    }
  }
  // Returns the offset at which the arena's unused memory starts.
  [[nodiscard]] HEADRACE_DEVICE uint32_t free() const { return RoundUp(end + kSlack, 16); }

  Arena arena;
  uint32_t at;
  uint32_t end;
};

HEADRACE_DEVICE bool CanStage(uint64_t size, Arena arena) {
  return size <= arena.size - 32 - Cursor::kSlack;
}

// Copies `size` bytes from device memory to the front of the arena, and reads nothing outside them.
HEADRACE_DEVICE Cursor Stage(const uint8_t* from, uint32_t size, Arena arena) {
  const uint32_t start = reinterpret_cast<uintptr_t>(from) % 16;
  const uint32_t end = start + size;
  const uint8_t* aligned = from - start;
  __syncwarp();
#pragma unroll 2
  for (uint32_t at = RoundUp(start, 16) + 16 * Lane(); at + 16 <= end; at += 16 * kWarpSize)
    __pipeline_memcpy_async(arena.bytes + at, aligned + at, 16);
  __pipeline_commit();
  // Half the lanes take what comes before the first whole vector, and half what follows the last.
  const uint32_t edge = Lane() < 16 ? start + Lane() : end / 16 * 16 + Lane() - 16;
  if (edge < end && (Lane() < 16) == (edge < RoundUp(start, 16))) arena.bytes[edge] = aligned[edge];
  __pipeline_wait_prior(0);
  __syncwarp();
  return {arena, start, end};
}

template <class T>
struct Quad {
  Word<T> at[4];
};

// A leaf of `T`s that is being read. A raw one is packed at full width.
template <class T>
struct Leaf {
  // Returns values `first` to `first + 3`. `first` must be 4 times the lane at the first call, and
  // kStep more at each later one. Values from `count` on mean nothing.
  HEADRACE_DEVICE Quad<T> Next(Arena arena, uint32_t first) {
    Quad<T> quad{};
    if (tiers != 0) {
      ReadTiers(arena, first, quad);
    } else if (first < count) {
      const uint32_t start = bit + first * width;
      quad = sizeof(T) <= 2 || width <= 16 ? Unpack<2>(arena, start) : Unpack<1>(arena, start);
    }
    return quad;
  }

  // Whether the codes lay within their stated size. Call it after the last Next().
  [[nodiscard]] HEADRACE_DEVICE bool was_sound() const { return tiers == 0 || bit <= end_bit; }

  // Returns the packed value whose code starts at bit `start`.
  [[nodiscard]] HEADRACE_DEVICE Word<T> UnpackOne(Arena arena, uint32_t start) const {
    Word<T> code = arena.Bits(start) & LowMask(width);
    if constexpr (sizeof(T) == 8) {
      if (width > 32) code |= uint64_t{arena.Bits(start + 32) & LowMask(width - 32)} << 32;
    }
    return reference + code;
  }

  // Returns four packed values from bit `start` on. 32 bits must hold `kPerWord` codes.
  template <uint32_t kPerWord>
  [[nodiscard]] HEADRACE_DEVICE Quad<T> Unpack(Arena arena, uint32_t start) const {
    Quad<T> quad;
#pragma unroll
    for (uint32_t i = 0; i < 4; ++i) {
      if constexpr (kPerWord == 1) {
        quad.at[i] = UnpackOne(arena, start + i * width);
      } else {
        const uint32_t codes = arena.Bits(start + i / kPerWord * kPerWord * width);
        quad.at[i] = reference + (codes >> (i % kPerWord * width) & LowMask(width));
      }
    }
    return quad;
  }

  HEADRACE_DEVICE void ReadTiers(Arena arena, uint32_t first, Quad<T>& quad) {
    const uint32_t present = first < count ? count - first : 0;
    const uint32_t pairs = present > 0 ? arena.bytes[tiers + first / 4] : 0;
    // Each tier gets a nibble, which picks its width into a byte.
    uint32_t nibbles = (pairs | pairs << 4) & 0x0f0f;
    nibbles = (nibbles | nibbles << 2) & 0x3333;
    const uint32_t widths = __byte_perm(width, 0, nibbles) & LowMask(8 * present);
    const uint32_t ends = widths * 0x01010101;
    const uint32_t lanes_end = bit + RunningSum(ends >> 24);
    bit = FromLane(lanes_end, kWarpSize - 1);
    if (bit > end_bit) return;
    const uint32_t start = lanes_end - (ends >> 24);
#pragma unroll
    for (uint32_t i = 0; i < 4; ++i) {
      const uint32_t code = arena.Bits(start + (ends << 8 >> (8 * i) & 255));
      const uint32_t mask = LowMask(widths >> (8 * i) & 255);
      quad.at[i] = reference + (FromLane(base, pairs >> (2 * i)) + (code & mask));
    }
  }

  uint32_t count = 0;
  uint32_t bit = 0;    // where the codes start, or with tiers where the next step's do
  uint32_t width = 0;  // the codes' width; with tiers, a byte for each tier's width
  Word<T> reference = 0;
  uint32_t tiers = 0;  // the offset of the 2-bit tier selectors; 0 if there are none
  uint32_t base = 0;   // the base of tier `Lane() % 4`
  uint32_t end_bit = 0;
};

template <class T>
HEADRACE_DEVICE Leaf<T> TakeCodes(Cursor& in, uint32_t count, uint32_t width, Word<T> reference) {
  in.Require(width <= 8 * sizeof(T));
  return {count, 8 * in.Take((count * width + 7) / 8), width, reference};
}

// Reads a leaf of headrace's own format, whose `id` has been read already.
template <class T>
HEADRACE_DEVICE Leaf<T> TakeLeaf(Cursor& in, EncodingId id, uint32_t count) {
  if (id == EncodingId::kRaw) return TakeCodes<T>(in, count, 8 * sizeof(T), 0);
  if (id == EncodingId::kPacked) {
    const uint32_t width = in.Read<uint8_t>();
    return TakeCodes<T>(in, count, width, in.Read<T>());
  }
  in.Require(id == EncodingId::kTiers);
  Leaf<T> leaf{count};
  leaf.reference = in.Read<T>();
  leaf.width = in.Read<uint32_t>();
  // Each width must be at most 25. A greater one has its top bit set, before or after the addition.
  in.Require(((leaf.width | (leaf.width + 0x66666666)) & 0x80808080) == 0);
  uint32_t number = 0;
#pragma unroll 1
  for (uint32_t tier = 1; tier <= 4; ++tier) {  // three bases, then the size of the codes
    number = in.Varint();
    if (tier == Lane() % 4) leaf.base = number;
  }
  leaf.tiers = in.Take((count + 3) / 4);
  leaf.bit = 8 * in.Take(number);
  leaf.end_bit = 8 * in.at;
  return leaf;
}

template <class T>
HEADRACE_DEVICE Leaf<T> TakeLeaf(Cursor& in, uint32_t count) {
  return TakeLeaf<T>(in, static_cast<EncodingId>(in.Read<uint8_t>()), count);
}

}  // namespace headrace::cuda
