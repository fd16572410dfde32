// Facts about dtypes and features, and the rules for checking and merging them.
#pragma once

#include <string_view>

#include "base/bytes.h"
#include "headrace/schema.h"

namespace headrace {

inline constexpr size_t kMaxColumns = 100'000;
inline constexpr size_t kMaxRank = 8;
// The most values that the fixed dimensions of one row may hold. A record of 2 GiB can hold no
// more.
inline constexpr uint64_t kMaxFixedValues = uint64_t{1} << 31;

// Returns the size in bytes of one number, or of one character for bytes and strings; 0 for null.
size_t SizeOf(DType dtype);
bool IsSigned(DType dtype);
// Returns the integer dtype of `size` bytes, which must be 1, 2, 4 or 8.
constexpr DType IntegerOfSize(size_t size, bool is_signed) {
  return static_cast<DType>(2 * BitWidth(size) + (is_signed ? 0 : 1));
}
constexpr bool IsFloat(DType dtype) { return dtype >= DType::kFloat16 && dtype <= DType::kFloat64; }
constexpr bool IsText(DType dtype) { return dtype >= DType::kBytes; }
constexpr bool IsNumber(DType dtype) { return dtype != DType::kNull && !IsText(dtype); }

// Returns the dtype that a default implies for a feature that has none. It is that of the matching
// Example list: int64, float32 or bytes.
DType DTypeOf(const Default& values);

// How a Column of some type is laid out.
struct Layout {
  explicit Layout(const Feature& type);

  size_t list_levels = 0;  // leading dimensions that have offsets
  size_t levels = 0;       // list_levels, plus one for bytes and strings
  uint64_t width = 1;      // numbers in each item that the last level counts, or else in each row
  size_t value_size = 0;
};

// Returns the reason why no column can have this type, or "" if the type is valid.
std::string_view TypeProblem(const Feature& type);

// Compares all but the defaults, which decide only how a column is filled.
inline bool SameLayout(const Feature& a, const Feature& b) {
  return a.dtype == b.dtype && a.nullable == b.nullable && a.shape == b.shape;
}

// Returns whether rows of the type `found` are rows of `wanted` with no conversion.
inline bool IsExact(const Feature& found, const Feature& wanted) {
  return SameLayout(found, wanted) && !(found.nullable && wanted.default_value);
}

// Returns the narrowest type that holds rows of both types, or nothing if their dtypes differ.
std::optional<Feature> MergeTypes(const Feature& a, const Feature& b);

// Returns the position of the column `name`. Throws KeyError, listing the schema's names.
size_t FindField(const Schema& schema, std::string_view name);

}  // namespace headrace
