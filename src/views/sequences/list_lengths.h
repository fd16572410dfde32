// Finding the length of every row's list, in the cheapest way that a table allows.
#pragma once

#include "base/partition.h"
#include "views/sequences/lists.h"

namespace headrace {

// The lengths of the lists in consecutive rows: first by column, then by row.
using ListLengths = std::vector<std::vector<uint64_t>>;

// Calls `visit(first_row, lengths)` for all rows in order, some thousands at a time.
void ForEachLength(const ListColumns& lists,
                   const std::function<void(uint64_t first_row, const ListLengths&)>& visit);

// Returns a part for each row, as long as its lists. Throws UsageError if they differ in length.
Partition MeasureEqualLists(const ListColumns& lists);

// Throws the UsageError for two columns whose lists in `row` should be equally long.
[[noreturn]] void ThrowUnequalLists(uint64_t row, const Field& column, uint64_t length,
                                    const Field& other, uint64_t other_length);

// Adds a part to `rows`. Throws DataError if a damaged file makes the total overflow.
inline void AddListLength(uint64_t length, Partition& rows) {
  if (length > INT64_MAX - rows.total()) throw DataError("a column has over 2^63 values");
  rows.Add(length);
}

}  // namespace headrace
