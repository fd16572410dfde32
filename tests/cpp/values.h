// Seeded arrays of the kinds that the encodings are for, and of those that defeat them.
#pragma once

#include <random>

#include "headrace/buffer.h"
#include "headrace/schema.h"

namespace headrace {

enum class Kind : uint8_t {
  kNoise,
  kConstant,
  kExtremes,
  kSorted,
  kShortRuns,
  kLongRuns,
  kSkewed,
  kSparse,
  kOutliers,
  kMultiples,
  kFewDistinct,
  kDecimals,  // with NaNs and other misses among them
  kWeights,
};
inline constexpr int kKinds = 13;

// Integer kinds give floats those bit patterns, and float kinds give integers those of floats.
Buffer MakeValues(Kind kind, DType dtype, size_t count, std::mt19937_64& random);

}  // namespace headrace
