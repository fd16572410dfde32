// Views that pick or reorder the rows of another table, lazily.
#pragma once

#include "views/view.h"

namespace headrace {

// Says which row of the base each row of a view is.
struct RowMap {
  uint64_t rows;
  std::function<uint64_t(uint64_t row, uint64_t epoch)> base_row;
  ViewKind kind;
  std::shared_ptr<const std::vector<uint64_t>> numbers;  // which define the view in a recipe
  std::string warning{};
};

// Returns the rows that `map` names, which must be in range.
TablePtr PickRows(TablePtr base, RowMap map);

// Returns the rows start, start + step, and so on. Throws IndexError.
TablePtr SliceRows(TablePtr base, uint64_t start, uint64_t count, int64_t step);
// Returns the `rows` of a table over some of a data set's files, with the given `fingerprint`.
// Throws IndexError.
TablePtr PieceOfRows(TablePtr base, Range rows, uint64_t fingerprint);
// Returns the listed rows, which may repeat, and gives the view `warning` if there is one. Throws
// IndexError.
TablePtr SelectRows(TablePtr base, std::vector<uint64_t> rows, std::string warning = {});
// Returns all rows in the order of a shuffled loader's epoch 0.
TablePtr ShuffleRows(TablePtr base, uint64_t seed);

// Cuts the table into `count` slices whose row counts are as even as can be.
Tables EvenSlices(const TablePtr& table, uint64_t count);

// Throws IndexError unless every row is below `count`.
void CheckRows(std::span<const uint64_t> rows, uint64_t count);

TablePtr RestoreSlice(const SavedView& saved);
TablePtr RestorePiece(const SavedView& saved);
TablePtr RestoreSelect(const SavedView& saved);
TablePtr RestoreShuffle(const SavedView& saved);

}  // namespace headrace
