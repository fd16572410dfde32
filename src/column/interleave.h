#pragma once

#include <memory>
#include <span>

#include "headrace/batch.h"

namespace headrace {

struct Pick {
  size_t batch;
  size_t row;
};

// Appends those rows of `batches` to `out`. All have columns of the same types.
void Interleave(std::span<const Batch> batches, std::span<const Pick> picks,
                std::span<const std::shared_ptr<Column>> out);

}  // namespace headrace
