#include "payload/example_rows.h"

#include <algorithm>

#include "base/text.h"
#include "column/builder.h"
#include "headrace/error.h"

namespace headrace {
namespace {

bool IsSequence(const Feature& type) {
  return type.shape.size() > 1 && std::ranges::count(type.shape, kRagged) > 0;
}

}  // namespace

ExampleRows::ExampleRows(const Batch& batch) : batch_(batch) {
  for (const auto& [name, type] : *batch.schema) {
    if (IsSequence(type) && std::count(type.shape.begin() + 1, type.shape.end(), kRagged) > 1) {
      throw DataError(
          fmt::format("column {} is {}, which has more ragged levels than a SequenceExample",
                      Quoted(name), ToString(type)));
    }
  }
}

ByteSpan ExampleRows::operator()(size_t row) {
  for (size_t field = 0; field < batch_.columns.size(); ++field) {
    const Column& column = *batch_.columns[field];
    const std::string& name = (*batch_.schema)[field].name;
    if (column.type.dtype == DType::kNull && column.type.shape.empty()) {
      builder_.AddUnset(name);
    } else if (!column.IsValid(row)) {
      continue;
    } else if (IsSequence(column.type) || column.type.dtype == DType::kNull) {
      builder_.BeginList(name);
      const Range steps = ItemsBelow(column, 0, {row, row + 1});
      for (uint64_t step = steps.begin; step < steps.end; ++step) AddValues(name, column, 1, step);
      builder_.EndList();
    } else {
      AddValues(name, column, 0, row);
    }
  }
  return builder_.Finish();
}

void ExampleRows::AddValues(std::string_view name, const Column& column, size_t dim,
                            uint64_t item) {
  const DType dtype = column.type.dtype;
  const Range values = ValuesBelow(column, dim, {item, item + 1});
  if (dtype == DType::kNull) {
    builder_.AddUnset(name);
  } else if (IsText(dtype)) {
    strings_.clear();
    for (uint64_t i = values.begin; i < values.end; ++i) strings_.push_back(column.String(i));
    builder_.Add(name, strings_);
  } else {
    try {
      builder_.Add(name, dtype,
                   column.values.bytes().subspan(values.begin * SizeOf(dtype),
                                                 values.size() * SizeOf(dtype)));
    } catch (const DataError& error) {
      if (dtype != DType::kFloat64) throw;
      throw DataError(fmt::format("{}; round the column with --cast {}=float32 (in Python, cast=)",
                                  error.problem(), Printable(name)));
    }
  }
}

}  // namespace headrace
