// A Feistel network over a grid of 2^low_bits by high_count cells, just large enough to hold every
// position. A result that falls in the spare cells is enciphered again ("cycle walking").
#include "base/permutation.h"

#include <algorithm>

#include "base/bytes.h"

namespace headrace {
namespace {

// A Feistel network on a tiny grid is far from uniform, so small sizes walk a larger one.
constexpr uint64_t kSmallestGrid = 256;
constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

}  // namespace

Permutation::Permutation(uint64_t size, uint64_t seed, uint64_t epoch)
    : size_(size),
      low_bits_(BitWidth(std::max(size, kSmallestGrid) - 1) / 2),
      high_count_(CeilDiv(std::max(size, kSmallestGrid), uint64_t{1} << low_bits_)) {
  uint64_t state = Mix(Mix(Mix(seed + kGoldenRatio) + epoch) + size);
  for (uint64_t& key : keys_) key = Mix(state += kGoldenRatio);
}

// Each round waits for the one before it, so the CPU has time for several positions at once.
template <size_t kCount>
void Permutation::Scramble(std::array<uint64_t, kCount>& positions) const {
  const uint64_t low_mask = LowBits(low_bits_);
  std::array<uint64_t, kCount> lows = positions;
  std::array<uint64_t, kCount> highs = positions;
  for (uint64_t& low : lows) low &= low_mask;
  for (uint64_t& high : highs) high >>= low_bits_;
  for (size_t round = 0; round < keys_.size(); round += 2) {
    for (size_t i = 0; i < kCount; ++i) {
      const uint64_t high = highs[i] + ((Mix(lows[i] + keys_[round]) >> 32) * high_count_ >> 32);
      highs[i] = std::min(high, high - high_count_);
    }
    for (size_t i = 0; i < kCount; ++i) lows[i] ^= Mix(highs[i] + keys_[round + 1]) & low_mask;
  }
  for (size_t i = 0; i < kCount; ++i) positions[i] = highs[i] << low_bits_ | lows[i];
}

uint64_t Permutation::operator()(uint64_t position) const {
  std::array<uint64_t, 1> one = {position};
  do {
    Scramble(one);
  } while (one[0] >= size_);
  return one[0];
}

void Permutation::Apply(std::span<uint64_t> positions) const {
  std::array<uint64_t, 16> some{};
  for (; positions.size() >= some.size(); positions = positions.subspan(some.size())) {
    std::ranges::copy(positions.first(some.size()), some.begin());
    Scramble(some);
    for (size_t i = 0; i < some.size(); ++i)
      positions[i] = some[i] < size_ ? some[i] : (*this)(some[i]);
  }
  for (uint64_t& position : positions) position = (*this)(position);
}

}  // namespace headrace
