// The deterministic hashes behind shuffling and per-row seeds.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace headrace {

// A bijective 64-bit hash: the finalizer of SplitMix64.
constexpr uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Returns the seed of one row's randomness in one epoch. Rows of an epoch never share one. Users'
// results depend on it, so it must never change.
constexpr uint64_t RowSeed(uint64_t seed, uint64_t epoch, uint64_t row) {
  constexpr uint64_t kStep = 0x9e3779b97f4a7c15;  // SplitMix64's
  return Mix(Mix(Mix(seed + kStep) + epoch) + (row + 1) * kStep);
}

__extension__ using Wide = unsigned __int128;

// Turns 64 random bits into a number below `count`.
constexpr uint64_t DrawBelow(uint64_t bits, uint64_t count) {
  return static_cast<uint64_t>(Wide{bits} * count >> 64);
}

// A pseudo-random order of [0, size) that is computed per position, in constant memory. It is a
// pure function of its three arguments on every machine; users' results depend on that, so it
// must never change.
class Permutation {
 public:
  Permutation(uint64_t size, uint64_t seed, uint64_t epoch);

  // Returns the element at `position`, which must be below the size.
  [[nodiscard]] uint64_t operator()(uint64_t position) const;

  // Replaces each position with its element, several times as quickly as one call for each.
  void Apply(std::span<uint64_t> positions) const;

 private:
  template <size_t kCount>
  void Scramble(std::array<uint64_t, kCount>& positions) const;

  uint64_t size_;
  unsigned low_bits_;
  uint64_t high_count_;
  std::array<uint64_t, 8> keys_{};
};

}  // namespace headrace
