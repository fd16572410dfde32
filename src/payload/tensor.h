// Arrays that travel inside a bytes feature.
#pragma once

#include <vector>

#include "column/builder.h"

namespace headrace {

// What the tensors of one feature of one record have taken so far, and what they grew to.
struct TensorBudget {
  // Throws DataError if they may not grow by that much more.
  void Spend(uint64_t bytes);

  uint64_t stored = 0;
  uint64_t spent = 0;
};

// Appends a serialized TensorProto, as tf.io.serialize_tensor makes, as one item along `dim`.
// Throws DataError.
void AppendTensorProto(ByteSpan proto, size_t dim, TensorBudget& budget, ColumnBuilder& builder);

// Appends `numbers`, which have that row-major shape, as one item along `dim`. Throws DataError.
void AppendShaped(Numbers numbers, std::span<const uint64_t> shape, size_t dim,
                  TensorBudget& budget, ColumnBuilder& builder);

// The numbers in the raw bytes of an array. Throws DataError.
Numbers RawNumbers(ByteSpan bytes, DType dtype);

// The content of a zlib stream, in `scratch`. Throws DataError.
ByteSpan InflateTensor(ByteSpan bytes, TensorBudget& budget, Buffer& scratch);

}  // namespace headrace
