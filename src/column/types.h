// Facts about dtypes and features, and the rules for checking and merging them.
#pragma once

#include <string_view>

#include "base/bytes.h"
#include "headrace/schema.h"

namespace headrace {

inline constexpr size_t kMaxColumns = 100'000;
inline constexpr size_t kMaxRank = 8;
// In the fixed dimensions of one row. A record of 2 GiB can hold no more.
inline constexpr uint64_t kMaxFixedValues = uint64_t{1} << 31;

// Of one number, or of one character for bytes and strings; 0 for null.
size_t SizeOf(DType dtype);
bool IsSigned(DType dtype);
// `size` is 1, 2, 4 or 8.
constexpr DType IntegerOfSize(size_t size, bool is_signed) {
  return static_cast<DType>(2 * BitWidth(size) + (is_signed ? 0 : 1));
}
constexpr bool IsFloat(DType dtype) { return dtype >= DType::kFloat16 && dtype <= DType::kFloat64; }
constexpr bool IsText(DType dtype) { return dtype == DType::kBytes || dtype == DType::kString; }
constexpr bool IsNumber(DType dtype) { return dtype != DType::kNull && !IsText(dtype); }

// The dtype that a default gives to a feature that has no other: that of an Example's list.
DType DTypeOf(const Default& values);

// How a Column of some type is laid out.
struct Layout {
  explicit Layout(const Feature& type);

  size_t list_levels = 0;  // leading dimensions that have offsets
  size_t levels = 0;       // those, and one more for text
  uint64_t width = 1;      // numbers in each item that the last level counts, or else in each row
  size_t value_size = 0;
};

// Why no column can have this type, or "" if one can.
std::string_view TypeProblem(const Feature& type);

// The narrowest type that holds rows of both, or nothing if their dtypes differ.
std::optional<Feature> MergeTypes(const Feature& a, const Feature& b);

// Throws KeyError, listing the names there are.
size_t FindField(const Schema& schema, std::string_view name);

}  // namespace headrace
