#include "tests/cpp/values.h"

#include <cmath>

#include "column/types.h"

namespace headrace {

Buffer MakeValues(Kind kind, DType dtype, size_t count, std::mt19937_64& random) {
  const size_t size = SizeOf(dtype);
  const auto bits_of = [size](double number) -> uint64_t {
    if (size == 8) return std::bit_cast<uint64_t>(number);
    return std::bit_cast<uint32_t>(static_cast<float>(number)) >> (32 - 8 * size);
  };
  const auto one_in = [&](uint64_t many) { return random() % many == 0; };
  const auto skewed = [&](unsigned bits) {
    return random() & LowBits(static_cast<unsigned>(random() % bits));
  };
  const uint64_t start = random() >> (random() % 64);
  const auto next = [&](uint64_t last) -> uint64_t {
    switch (kind) {
      case Kind::kNoise: return random();
      case Kind::kConstant: return start;
      case Kind::kExtremes: return (uint64_t{1} << (8 * size - 1)) - random() % 2;
      case Kind::kSorted: return last + random() % 5;
      case Kind::kShortRuns: return one_in(5) ? random() : last;
      case Kind::kLongRuns: return one_in(900) ? random() % 50 : last;
      case Kind::kSkewed:
        return start + skewed(static_cast<unsigned>(std::min<size_t>(8 * size, 25)));
      case Kind::kSparse: return one_in(40) ? random() : 0;
      case Kind::kOutliers: return one_in(100) ? random() : start + random() % 8;
      case Kind::kMultiples: return 3 + random() % 16 * (size < 4 ? 7 : 60'000'000);
      case Kind::kFewDistinct: return skewed(7) * 0x9e3779b97f4a7c15;
      case Kind::kDecimals:
        if (one_in(60))
          return bits_of(std::array{std::nan("7"), -0.0, HUGE_VAL, 1e-42}[random() % 4]);
        return bits_of((static_cast<double>(random() % 200'000) - 5000) / 100);
      case Kind::kWeights: break;
    }
    return bits_of(std::normal_distribution(0.0, 0.02)(random));
  };
  Buffer values;
  uint64_t value = start;
  for (size_t i = 0; i < count; ++i) {
    value = next(value);
    const uint64_t stored = dtype == DType::kBool ? value & 1 : value;
    values.Append(std::as_bytes(std::span(&stored, 1)).first(size));
  }
  return values;
}

}  // namespace headrace
