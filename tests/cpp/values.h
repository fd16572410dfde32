// Seeded arrays of the kinds that the encodings are for, and of those that defeat them.
#pragma once

#include <random>

#include "codec/encoding.h"
#include "headrace/batch.h"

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

Batch RandomBatch(const Schema& schema, size_t rows, std::mt19937_64& random);

// Rows of a fixed shape, of one list and of several strings, which a pack stores only once.
Batch RepeatingBatch(size_t rows, std::mt19937_64& random);

struct Chunk {
  Buffer values;
  Buffer bytes;
  Buffer dictionary;
  size_t value_size;
  size_t count;
};

// With `encoding` outermost whatever it costs, or else no bytes if it gives up on these values.
Chunk ChunkIn(const Encoding& encoding, Kind kind, std::mt19937_64& random);

}  // namespace headrace
