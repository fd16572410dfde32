#pragma once

#include <memory>
#include <span>

#include "base/bytes.h"
#include "headrace/batch.h"

namespace headrace {

// Appends the offsets, at every level, of the rows `items` of `from` to `out`, which has its type.
// Returns the innermost items that they cover.
Range AppendOffsets(const Column& from, Range items, Column& out);

struct Pick {
  size_t batch;
  size_t row;
};

// Appends those rows of `batches` to `out`. All have columns of the same types.
void Interleave(std::span<const Batch> batches, std::span<const Pick> picks,
                std::span<const std::shared_ptr<Column>> out);

}  // namespace headrace
