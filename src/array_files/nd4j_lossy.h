// ND4J's lossy compressors, which are only read.
#pragma once

#include <string_view>

#include "base/bytes.h"
#include "headrace/schema.h"

namespace headrace::nd4j {

struct LossyAlgorithm;

// Null for an unknown name.
const LossyAlgorithm* FindLossyAlgorithm(std::string_view name);

// The `count` values in `payload`, exactly, as float32 or float64. Throws DataError.
Buffer DecodeLossy(const LossyAlgorithm& algorithm, ByteSpan payload, uint64_t count, DType dtype);

}  // namespace headrace::nd4j
