// Copies chosen rows, or items of their lists, from columns to other columns of the same type.
#pragma once

#include <memory>
#include <span>

#include "base/bytes.h"
#include "headrace/batch.h"

namespace headrace {

// Appends to `out` the offsets, at every level, of the rows `items` of `from`. Both columns have
// the same type. Returns the range of innermost items that those rows cover.
Range AppendOffsets(const Column& from, Range items, Column& out);

// Appends `items`, which lie along dimension `dim` of `from`, to the innermost dimensions of `out`.
// Those have the items' type. The caller counts the rows of `out`, and appends its outer offsets.
void AppendItems(const Column& from, size_t dim, Range items, Column& out);

// Appends `rows` of `from` to `out`, which has the same type.
void AppendRows(const Column& from, Range rows, Column& out);

struct Pick {
  size_t batch;
  size_t row;
};

// Appends the rows that `picks` name to `out`, in that order. `out` and every batch have columns of
// the same types.
void Interleave(std::span<const Batch> batches, std::span<const Pick> picks,
                std::span<const std::shared_ptr<Column>> out);

}  // namespace headrace
