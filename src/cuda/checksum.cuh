// CRC-32C by a warp. Each lane folds every 32nd word, and the lanes' parts are joined at the end.
// Polynomials are reflected, as in the CRC itself: bit 31 is the coefficient of x^0.
#pragma once

#include "cuda/layout.h"
#include "cuda/warp.cuh"

namespace headrace::cuda {

constexpr uint32_t kCrcRound = 4 * kWarpSize;  // bytes
constexpr uint32_t kCrcDigits = 7;             // five-bit digits in a word

struct CrcTables {
  static constexpr uint32_t Multiply(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (; a != 0; a <<= 1, b = (b >> 1) ^ (b % 2 * 0x82f63b78)) product ^= (a >> 31) * b;
    return product;
  }

  constexpr CrcTables() {
    powers[0] = 1U << 31;
    for (uint32_t i = 1; i <= kCrcRound; ++i) powers[i] = Multiply(1U << 23, powers[i - 1]);
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      bit_past_word[lane] = Multiply(1U << lane, powers[4]);
      for (uint32_t digit = 0; digit < kCrcDigits; ++digit)
        digit_past_round[digit][lane] = Multiply(lane << (5 * digit), powers[kCrcRound]);
    }
  }

  // A row fits in one register of a warp, where a shuffle looks it up with no bank conflict.
  uint32_t digit_past_round[kCrcDigits][kWarpSize]{};
  uint32_t bit_past_word[kWarpSize]{};
  uint32_t powers[kCrcRound + 1]{};  // x^(8 i), which moves a part past i bytes
};

static __device__ const CrcTables kCrcTables{};

// Multiplies two polynomials over GF(2). With only every fourth bit of each factor set, an integer
// product's carries reach no bit that we keep.
HEADRACE_DEVICE uint64_t CarrylessProduct(uint32_t a, uint32_t b) {
  constexpr uint32_t kFourths = 0x11111111;
  uint64_t product = 0;
#pragma unroll
  for (uint32_t phase = 0; phase < 4; ++phase) {
    uint64_t part = 0;
#pragma unroll
    for (uint32_t i = 0; i < 4; ++i)
      part ^= uint64_t{a & kFourths << i} * (b & kFourths << (phase - i) % 4);
    product |= part & uint64_t{0x1111111111111111} << phase;
  }
  return product;
}

// Returns the checksum of block `number`, which has `size` bytes, at least 1. `word_at(round)` must
// return the four bytes at offset `round + 4 * Lane()`. Any of them past the end are ignored.
template <class WordAt>
HEADRACE_DEVICE uint32_t ChecksumOf(uint32_t size, uint64_t number, WordAt word_at) {
  uint32_t table[kCrcDigits];
#pragma unroll
  for (uint32_t digit = 0; digit < kCrcDigits; ++digit)
    table[digit] = kCrcTables.digit_past_round[digit][Lane()];
  const auto past_round = [&](uint32_t part) {
    uint32_t moved = 0;
#pragma unroll
    for (uint32_t digit = 0; digit < kCrcDigits; ++digit)
      moved ^= FromLane(table[digit], part >> (5 * digit));  // a lane's number wraps at 32
    return moved;
  };

  uint32_t word = 4 * Lane() < size ? word_at(0) : 0;
  uint32_t part = Lane() == 0 ? word ^ ~static_cast<uint32_t>(number + 1) : word;
  uint32_t round = kCrcRound;
#pragma unroll 2
  for (; round + kCrcRound <= size; round += kCrcRound) {
    word = word_at(round);
    part = past_round(part) ^ word;
  }
  uint32_t at = round - kCrcRound + 4 * Lane();  // the offset of this lane's last word
  const uint32_t moved = past_round(part);
  if (at + kCrcRound < size) {
    at += kCrcRound;
    word = word_at(round);
    part = moved ^ word;
  }
  const uint32_t rest = at < size ? size - at : 0;
  part ^= word & ~LowMask(8 * rest);
  const uint64_t product = CarrylessProduct(part, kCrcTables.powers[rest]) << 1;
  const uint32_t excess = XorOfLanes(static_cast<uint32_t>(product));
  const uint32_t reduced = (excess >> Lane()) % 2 * kCrcTables.bit_past_word[Lane()];
  return ~XorOfLanes(static_cast<uint32_t>(product >> 32) ^ reduced);
}

// Returns the checksum of a block in device memory. The stored checksum, or room for it, must
// follow the block, since the last load may reach into it.
HEADRACE_DEVICE uint32_t ChecksumOf(const uint8_t* block, uint32_t size, uint64_t number) {
  return ChecksumOf(size, number, [&](uint32_t round) {
    return static_cast<uint32_t>(LoadBytes(block + round + 4 * Lane(), 4));
  });
}

}  // namespace headrace::cuda
