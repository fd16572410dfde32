// Decoders for ND4J's lossy compression algorithms. We never write these.
#pragma once

#include <string_view>

#include "base/bytes.h"
#include "headrace/schema.h"

namespace headrace::nd4j {

struct LossyAlgorithm;

// Returns the algorithm that ND4J calls `name`, or null if it is unknown.
const LossyAlgorithm* FindLossyAlgorithm(std::string_view name);

// Returns the `count` values in `payload`, exactly, as `dtype`, which is float32 or float64. Throws
// DataError.
Buffer DecodeLossy(const LossyAlgorithm& algorithm, ByteSpan payload, uint64_t count, DType dtype);

}  // namespace headrace::nd4j
