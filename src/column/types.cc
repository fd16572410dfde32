#include "column/types.h"

#include <algorithm>
#include <array>

#include "base/spelling.h"
#include "base/text.h"
#include "column/choice.h"
#include "headrace/error.h"

namespace headrace {
namespace {

struct DTypeFacts {
  std::string_view name;
  uint8_t size;
  bool is_signed;  // true only for signed integers
};

// Indexed by DType.
constexpr std::array<DTypeFacts, 17> kDTypes = {{
    {"null", 0, false},
    {"bool", 1, false},
    {"int8", 1, true},
    {"uint8", 1, false},
    {"int16", 2, true},
    {"uint16", 2, false},
    {"int32", 4, true},
    {"uint32", 4, false},
    {"int64", 8, true},
    {"uint64", 8, false},
    {"float16", 2, false},
    {"bfloat16", 2, false},
    {"float32", 4, false},
    {"float64", 8, false},
    {"bytes", 1, false},
    {"string", 1, false},
    {"json", 1, false},
}};

const DTypeFacts& FactsOf(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }

}  // namespace

std::string_view DTypeName(DType dtype) { return FactsOf(dtype).name; }
size_t SizeOf(DType dtype) { return FactsOf(dtype).size; }
bool IsSigned(DType dtype) { return FactsOf(dtype).is_signed; }

DType DTypeOf(const Default& values) {
  return std::array{DType::kInt64, DType::kFloat32, DType::kBytes}[values.index()];
}

DType ParseDType(std::string_view name) {
  for (size_t code = 0; code < kDTypes.size(); ++code) {
    if (kDTypes[code].name == name) return static_cast<DType>(code);
  }
  throw UsageError(fmt::format(
      "unknown dtype {}; expected bool, int8 to int64, uint8 to uint64, float16 to float64, "
      "bfloat16, bytes, string, json or null",
      QuotedWithHint(name, NamesOf(kDTypes))));
}

std::string ToString(const Feature& feature) {
  std::string text(DTypeName(feature.dtype));
  for (size_t dim = 0; dim < feature.shape.size(); ++dim) {
    text += dim == 0 ? "[" : ", ";
    text += feature.shape[dim] == kRagged ? "*" : std::to_string(feature.shape[dim]);
  }
  if (!feature.shape.empty()) text += ']';
  return feature.nullable ? text + '?' : text;
}

Layout::Layout(const Feature& type)
    : list_levels(type.shape.size()), value_size(SizeOf(type.dtype)) {
  while (!IsText(type.dtype) && list_levels > 0 && type.shape[list_levels - 1] != kRagged) {
    width *= static_cast<uint64_t>(type.shape[--list_levels]);
  }
  levels = list_levels + (IsText(type.dtype) ? 1 : 0);
}

std::string_view TypeProblem(const Feature& type) {
  if (type.shape.size() > kMaxRank) return "a shape has at most 8 dimensions";
  uint64_t values = 1;
  for (const int64_t length : type.shape) {
    if (length < kRagged) return "a dimension cannot be negative";
    const auto factor = static_cast<uint64_t>(std::max<int64_t>(length, 1));
    if (factor > kMaxFixedValues / values) return "a fixed shape holds at most 2^31 values";
    values *= factor;
  }
  if (type.dtype == DType::kNull && !type.nullable) return "the null dtype must be nullable";
  return "";
}

std::optional<Feature> MergeTypes(const Feature& a, const Feature& b) {
  if (a.dtype == DType::kNull) return Feature{b.dtype, b.shape, true};
  if (b.dtype == DType::kNull) return Feature{a.dtype, a.shape, true};
  if (a.dtype != b.dtype) return std::nullopt;
  Feature merged{a.dtype, {}, a.nullable || b.nullable};
  // One JSON value can hold a list of them. Any other scalar counts as a list of one.
  if (a.dtype == DType::kJson && a.shape.size() != b.shape.size()) return merged;
  const auto length = [](const Feature& type, size_t dim) {
    return dim < type.shape.size() ? type.shape[dim] : 1;
  };
  for (size_t dim = 0; dim < std::max(a.shape.size(), b.shape.size()); ++dim) {
    merged.shape.push_back(length(a, dim) == length(b, dim) ? length(a, dim) : kRagged);
  }
  return merged;
}

size_t FindField(const Schema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema, name, &Field::name);
  if (found != schema.end()) return static_cast<size_t>(found - schema.begin());
  const auto is_part = [&](const Field& field) { return IsWithin(field.name, name); };
  if (std::ranges::any_of(schema, is_part)) {
    throw KeyError(fmt::format(
        "no column is named {0}, but each of its fields is one; to keep it whole, open the source "
        "with as_json=[{0}] (--as-json). The columns are {1}",
        Quoted(name), ListNames(schema)));
  }
  throw KeyError(fmt::format("no column is named {}; the columns are {}",
                             QuotedWithHint(name, NamesOf(schema)), ListNames(schema)));
}

}  // namespace headrace
