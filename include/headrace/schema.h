// The types of columns.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace headrace {

// The enumerators' numbers are stored in files: never renumber or reuse one.
enum class DType : uint8_t {
  kNull = 0,  // a feature that never has a value
  kBool = 1,  // one byte, 0 or 1
  kInt8 = 2,
  kUInt8 = 3,
  kInt16 = 4,
  kUInt16 = 5,
  kInt32 = 6,
  kUInt32 = 7,
  kInt64 = 8,
  kUInt64 = 9,
  kFloat16 = 10,
  kBFloat16 = 11,
  kFloat32 = 12,
  kFloat64 = 13,
  kBytes = 14,
  kString = 15,  // valid UTF-8
  kJson = 16,    // the text of one JSON value, in UTF-8
};

// Returns NumPy's name for the dtype ("int64"), or "bfloat16", "bytes", "string", "json" or "null".
std::string_view DTypeName(DType dtype);
// Throws UsageError for an unknown name.
DType ParseDType(std::string_view name);

// In a shape, a dimension whose length varies.
inline constexpr int64_t kRagged = -1;

// What fills a missing row: one value, which a fixed shape repeats, or all the row's values.
using Default = std::variant<std::vector<int64_t>, std::vector<double>, std::vector<std::string>>;

// The type of one row of a column.
struct Feature {
  DType dtype = DType::kNull;
  std::vector<int64_t> shape{};  // empty for a scalar
  bool nullable = false;         // rows may be missing
  std::optional<Default> default_value{};

  bool operator==(const Feature&) const = default;
};

// Formats a type as `headrace info` shows it: "int64", "float32[28, 28]", "bytes[*]?".
std::string ToString(const Feature& feature);

struct Field {
  std::string name;
  Feature type;

  bool operator==(const Field&) const = default;
};

using Schema = std::vector<Field>;

// What a data set holds in one column, as it is stored.
struct ColumnSummary {
  std::string name;
  Feature type{};
  uint64_t present = 0;  // rows that are not missing
  uint64_t values = 0;   // in all rows; a byte string is one value
  uint64_t fewest = 0;   // the fewest values in any row that is present
  uint64_t most = 0;
  uint64_t stored_bytes = 0;
  // Set only for a pack: the column's size once decoded, and the encodings of its values.
  uint64_t decoded_bytes = 0;
  std::set<std::string> encodings{};
};

}  // namespace headrace
