#include "column/builder.h"

#include <algorithm>

#include "base/bulk_append.h"
#include "base/json_text.h"
#include "base/text.h"
#include "headrace/error.h"

namespace headrace {
namespace {

size_t RaggedDims(std::span<const int64_t> shape) {
  return static_cast<size_t>(std::ranges::count(shape, kRagged));
}

uint64_t FixedValues(std::span<const int64_t> shape) {
  uint64_t values = 1;
  for (const int64_t length : shape)
    values *= length == kRagged ? 1 : static_cast<uint64_t>(length);
  return values;
}

// Appends the lists of JSON values, or of nulls, below one item as one JSON value.
void AppendAsJsonList(const Column& from, size_t dim, uint64_t index, std::string& out) {
  if (dim == from.type.shape.size()) {
    out += from.type.dtype == DType::kNull ? "null" : from.String(index);
    return;
  }
  const Range items = ItemsBelow(from, dim, {index, index + 1});
  out += '[';
  for (uint64_t item = items.begin; item < items.end; ++item) {
    if (item > items.begin) out += ',';
    AppendAsJsonList(from, dim + 1, item, out);
  }
  out += ']';
}

}  // namespace

void ColumnBuilder::ThrowMisfit(std::string_view found) const {
  throw DataError(fmt::format("expected {}, found {}", ToString(column_.type), found));
}

void ColumnBuilder::AppendMissing() {
  if (column_.type.default_value) {
    AppendDefault(*column_.type.default_value);
    return;
  }
  if (!column_.type.nullable)
    ThrowMisfit("no value; make the feature nullable or give it a default");
  ++column_.rows;
  column_.validity.AppendValue(uint8_t{0});
  if (layout_.levels > 0) {
    AppendOffset(0, 0);
  } else {
    const size_t size = layout_.width * layout_.value_size;
    std::memset(column_.values.Extend(size), 0, size);
  }
}

void ColumnBuilder::AppendOneString(std::string_view text) {
  BeginRow();
  AppendFlat(0, 1);
  AppendString(text);
}

void ColumnBuilder::AppendNumberRow(Numbers numbers) {
  BeginRow();
  AppendFlat(0, numbers.count);
  AppendNumbers(numbers);
}

void ColumnBuilder::AppendDefault(const Default& values) {
  const DType dtype = column_.type.dtype;
  const size_t given = std::visit([](const auto& list) { return list.size(); }, values);
  const uint64_t repeats = given == 1 ? FixedValues(column_.type.shape) : 1;
  BeginRow();
  AppendFlat(0, given * repeats);
  for (uint64_t i = 0; i < repeats; ++i) {
    if (const auto* integers = std::get_if<std::vector<int64_t>>(&values)) {
      AppendNumbers({DType::kInt64, std::as_bytes(std::span(*integers)).data(), given});
    } else if (const auto* floats = std::get_if<std::vector<double>>(&values)) {
      for (const double typed : *floats) {
        const double value = IsFloat(dtype) ? RoundTo(dtype, typed) : typed;
        AppendNumbers({DType::kFloat64, reinterpret_cast<const std::byte*>(&value), 1});
      }
    } else {
      for (const std::string& text : std::get<std::vector<std::string>>(values)) AppendString(text);
    }
  }
}

void ColumnBuilder::AppendList(size_t dim, uint64_t length) {
  const std::vector<int64_t>& shape = column_.type.shape;
  if (dim >= shape.size() ||
      (shape[dim] != kRagged && static_cast<uint64_t>(shape[dim]) != length)) {
    ThrowMisfit(fmt::format("a list of {} in dimension {}", Counted(length, "item"), dim));
  }
  if (dim < layout_.list_levels) AppendOffset(dim, length);
}

void ColumnBuilder::AppendFlat(size_t dim, uint64_t count) {
  const auto shape = std::span(column_.type.shape).subspan(dim);
  const size_t ragged = RaggedDims(shape);
  const uint64_t fixed = FixedValues(shape);
  const uint64_t free_length = fixed <= 1 ? count : count / fixed;
  if (count != (ragged == 0 ? fixed : free_length * fixed) || (ragged > 1 && count > 0)) {
    ThrowMisfit(Counted(count, "value"));
  }
  uint64_t lists = 1;
  for (size_t level = dim; level < layout_.list_levels; ++level) {
    const int64_t declared = column_.type.shape[level];
    const uint64_t length = declared == kRagged ? free_length : static_cast<uint64_t>(declared);
    for (uint64_t i = 0; i < lists; ++i) AppendOffset(level, length);
    lists *= length;
  }
}

void ColumnBuilder::AppendNumbers(Numbers numbers) {
  if (numbers.count == 0) return;
  if (!IsNumber(column_.type.dtype)) ThrowMisfit(DTypeName(numbers.dtype));
  CastNumbers(numbers, column_.type.dtype,
              column_.values.Extend(numbers.count * layout_.value_size));
}

void ColumnBuilder::AppendString(std::string_view text) {
  if (!IsText(column_.type.dtype)) ThrowMisfit("bytes");
  if (column_.type.dtype == DType::kString && !IsUtf8(text))
    ThrowMisfit("bytes that are not UTF-8");
  if (column_.type.dtype == DType::kJson && !IsJson(text)) ThrowMisfit("text that is not JSON");
  AppendOffset(layout_.list_levels, text.size());
  AppendBulk(AsBytes(text), column_.values);
}

void ColumnBuilder::AppendItem(const Column& from, size_t dim, uint64_t index) {
  const auto theirs = std::span(from.type.shape).subspan(dim);
  const auto ours = std::span(column_.type.shape).subspan(dim);
  if (column_.type.dtype == DType::kJson && ours.empty() && !theirs.empty() &&
      (from.type.dtype == DType::kJson || from.type.dtype == DType::kNull)) {
    std::string list;
    AppendAsJsonList(from, dim, index, list);
    return AppendString(list);
  }
  if (from.type.dtype == DType::kJson && !IsText(column_.type.dtype)) ThrowMisfit("json");
  // Outer dimensions are kept; only what lies in the last one of either type is reshaped.
  if ((theirs.size() > 1 && ours.size() > 1) || (!theirs.empty() && RaggedDims(ours) > 1)) {
    const Range items = ItemsBelow(from, dim, {index, index + 1});
    AppendList(dim, items.size());
    for (uint64_t item = items.begin; item < items.end; ++item) AppendItem(from, dim + 1, item);
    return;
  }
  const Range values = ValuesBelow(from, dim, {index, index + 1});
  if (theirs.empty() && RaggedDims(ours) > 1) {
    for (; dim < column_.type.shape.size(); ++dim) AppendList(dim, 1);
  }
  AppendFlat(dim, values.size());
  const DType dtype = from.type.dtype;
  if (IsText(dtype)) {
    for (uint64_t i = values.begin; i < values.end; ++i) AppendString(from.String(i));
  } else if (dtype != DType::kNull || column_.type.dtype != DType::kNull) {
    AppendNumbers({dtype, from.values.data() + values.begin * SizeOf(dtype), values.size()});
  }
}

// Appends the common case, numbers of one fixed shape, with no work for each row that is present.
// Returns false, having appended nothing, in any other case.
bool ColumnBuilder::TryAppendWhole(const Column& from) {
  const Feature& type = column_.type;
  if (layout_.levels > 0 || type.shape != from.type.shape || !IsNumber(type.dtype) ||
      !IsNumber(from.type.dtype) || (from.type.nullable && !type.nullable && !type.default_value)) {
    return false;
  }
  const size_t start = column_.values.size();
  try {
    AppendNumbers({from.type.dtype, from.values.data(), from.rows * layout_.width});
  } catch (const DataError&) {
    column_.values.Resize(start);
    return false;  // the caller retries row by row, so that the error names the row
  }
  column_.rows += from.rows;
  if (from.type.nullable && !type.default_value) {
    column_.validity.Append(from.validity.bytes());
    return true;
  }
  if (type.nullable) std::memset(column_.validity.Extend(from.rows), 1, from.rows);
  if (from.type.nullable) {
    const Buffer fill = DefaultRow(type).values;
    for (size_t row = 0; row < from.rows; ++row) {
      if (from.IsValid(row)) continue;
      std::ranges::copy(fill.bytes(), column_.values.data() + start + row * fill.size());
    }
  }
  return true;
}

void ColumnBuilder::AppendColumn(const Column& from) {
  if (TryAppendWhole(from)) return;
  for (size_t row = 0; row < from.rows; ++row) {
    try {
      if (from.IsValid(row)) {
        BeginRow();
        AppendItem(from, 0, row);
      } else {
        AppendMissing();
      }
    } catch (const DataError& error) {
      throw error.Within({.record = row});
    }
  }
}

NullItemError::NullItemError()
    : DataError(
          "a list has a null item, but only a whole row can be missing; read the whole field with "
          "as_json (--as-json), or leave the column out") {}

Column DefaultRow(const Feature& type) {
  Column row(type);
  ColumnBuilder(row).AppendMissing();
  return row;
}

Range ItemsBelow(const Column& column, size_t dim, Range items) {
  if (dim < column.offsets.size()) {
    const std::span<const int64_t> offsets = column.Offsets(dim);
    return {static_cast<uint64_t>(offsets[items.begin]), static_cast<uint64_t>(offsets[items.end])};
  }
  const auto length = static_cast<uint64_t>(column.type.shape[dim]);
  return {items.begin * length, items.end * length};
}

Range ValuesBelow(const Column& column, size_t dim, Range items) {
  for (; dim < column.type.shape.size(); ++dim) items = ItemsBelow(column, dim, items);
  return items;
}

Batch EmptyBatch(std::shared_ptr<const Schema> schema) {
  Batch batch{std::move(schema), {}, 0};
  for (const Field& field : *batch.schema)
    batch.columns.push_back(std::make_shared<Column>(field.type));
  return batch;
}

}  // namespace headrace
