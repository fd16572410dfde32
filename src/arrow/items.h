// Finds single items in Arrow's C arrays. Every offset is checked before it is followed. Arrow's C
// interface gives no buffer's size, so the producer must have checked that each buffer fits its
// array's length, and that the last offset lies within the characters.
#pragma once

#include <string>

#include "arrow/plan.h"
#include "base/bytes.h"
#include "headrace/error.h"

namespace headrace::arrow {

// Throws DataError unless `holds`.
inline void Check(bool holds) {
  if (!holds) [[unlikely]]
    throw DataError("the Arrow array is malformed: its offsets or buffers do not fit its type");
}

inline const std::byte* BufferOf(const ArrowArray& array, int64_t number) {
  Check(number < array.n_buffers);
  return static_cast<const std::byte*>(array.buffers[number]);
}

inline const ArrowArray& ChildOf(const ArrowArray& array, uint64_t number) {
  Check(static_cast<int64_t>(number) < array.n_children);
  return *array.children[number];
}

inline bool BitAt(const std::byte* bits, uint64_t index) {
  return (static_cast<unsigned>(bits[index / 8]) >> index % 8 & 1) != 0;
}

// Returns the bits that say which items are valid, or null if all are.
inline const std::byte* ValidityOf(const Hop& hop, const ArrowArray& array) {
  return array.null_count != 0 && hop.kind != Hop::Kind::kRuns ? BufferOf(array, 0) : nullptr;
}

// Returns the array that `hop` leads to.
const ArrowArray& ArrayBelow(const Hop& hop, const ArrowArray& array);

// In the functions below, `at` and `items` include the array's offset, and so count from the start
// of its buffers.

// Returns the items of ArrayBelow() that one item stands for: a list's items, or the one entry of a
// dictionary or of runs. The caller checks them against that array's length.
Range RangeBelow(const Hop& hop, const ArrowArray& array, uint64_t at);
// Returns the range that some lists or strings with offsets cover.
Range Between(const Hop& hop, const ArrowArray& array, Range items);

std::string_view TextAt(const Hop& hop, const ArrowArray& array, uint64_t at);
// Returns a decimal as its exact digits, such as "-1.50".
std::string DecimalAt(const Hop& hop, const ArrowArray& array, uint64_t at);

// Appends an item as JSON. `index` does not include the array's offset.
void AppendAsJson(const JsonPlan& plan, const ArrowArray& array, uint64_t index, std::string& out);

}  // namespace headrace::arrow
