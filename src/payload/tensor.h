// Arrays that travel inside a bytes feature.
#pragma once

#include <vector>

#include "column/builder.h"

namespace headrace {

// Limits the memory that the tensors of one feature of one record expand to. `stored` is their size
// in the record so far, and `spent` their expanded size.
struct TensorBudget {
  // Adds `bytes` to `spent`. Throws DataError if that is over the limit.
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

// Returns the raw bytes of an array as numbers. Throws DataError if they end within a number.
Numbers RawNumbers(ByteSpan bytes, DType dtype);

// Decompresses a zlib stream into `scratch`, and returns the result. Throws DataError.
ByteSpan InflateTensor(ByteSpan bytes, TensorBudget& budget, Buffer& scratch);

}  // namespace headrace
