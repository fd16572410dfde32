// What the planner and the encoder of a page field share: its input, and the forms that it can
// take.
#pragma once

#include <span>
#include <vector>

#include "codec/planner.h"
#include "pack/field_mapper.h"
#include "pack/page.h"

namespace headrace {

enum class FieldRole : uint8_t {
  kNumbers,  // the format's own numbers, such as validity
  kList,     // int64 offsets, one more than there are rows
  kValues,   // a column's values, for which the descriptor has a FieldMap
};

// What one field holds for every row of a group.
struct FieldInput {
  DType dtype;
  const std::byte* values;
  size_t count = 1;  // values in each row
  FieldRole role = FieldRole::kNumbers;
  ByteSpan validity{};  // if there is any, the values of missing rows need not be kept

  [[nodiscard]] bool is_list() const { return role == FieldRole::kList; }
};

// How a field is to be stored, as judged from a sample.
struct FieldForm {
  enum class Kind : uint8_t {
    kOneFrame,    // codes from one reference
    kPageFrames,  // codes from a base in each page
    kList,        // a list in each page's tail
  };

  Kind kind = Kind::kOneFrame;
  size_t mapper = 0;  // its number among the field's
  uint64_t slope = 0;
  // The codes that suited the sample. Other numbers are exceptions.
  uint64_t low = 0;
  unsigned width = 0;
  bool is_quick = false;  // only the rarest numbers may then be exceptions
  double cost = 1e9;      // in bits a row, with penalties for the time that reading takes
};

// What an exception costs beyond its bytes, and what a field with exceptions costs in each page.
inline constexpr double kExceptionPenalty = 6;
inline constexpr double kTailEndBits = 9;
// What an exception costs beyond that in a field that is to be quick.
inline constexpr double kQuickExceptionPenalty = 400;

// The bits that an exception costs, if all of them lie within `width` bits of each other.
inline double ExceptionCost(unsigned width) {
  return 8 + 8 * static_cast<double>(CeilDiv(width, 8)) + kExceptionPenalty;
}

// The numbers that codes of some width can stand for.
struct Window {
  uint64_t low = 0;
  uint64_t span = 0;  // from `low` to the greatest number that it holds
  size_t held = 0;
};

// Returns the window of that width that holds the most of `sorted`.
Window FullestWindow(std::span<const int64_t> sorted, unsigned width);

// Returns the numbers in `range` that are no misses, sorted.
std::vector<int64_t> SortedHits(const FieldNumbers& numbers, Range range);

// Takes from each number the slope times its row's place in a page of 2^`shift` rows.
void RemoveSlope(FieldNumbers& numbers, uint64_t slope, unsigned shift);

// A field's numbers as the items of lists.
struct ListItems {
  // `floats` is the numbers' dtype if they are a column's own floats, and else kNull.
  ListItems(std::span<const uint64_t> numbers, DType floats, bool allows_zstd);

  [[nodiscard]] List Part(Range items) const {
    return {bytes.bytes().subspan(items.begin * size, items.size() * size), size, false};
  }
  [[nodiscard]] ListWriter NewWriter() const;

  uint64_t reference = 0;
  size_t size = 1;
  Buffer bytes;
  EncodingSet allowed;
  unsigned mantissa_bits;
};

}  // namespace headrace
