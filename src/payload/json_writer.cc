#include "payload/json_writer.h"

#include "column/builder.h"
#include "column/json_values.h"

namespace headrace {
namespace {

void AppendValue(const Column& column, uint64_t index, NonFinite style, std::string& out) {
  const DType dtype = column.type.dtype;
  if (dtype == DType::kNull) {
    out += "null";
  } else if (IsText(dtype)) {
    AppendJsonText(dtype, column.String(index), out);
  } else {
    AppendJsonNumber(dtype, column.values.data() + index * SizeOf(dtype), style, out);
  }
}

void AppendItem(const Column& column, size_t dim, uint64_t index, NonFinite style,
                std::string& out) {
  if (dim == column.type.shape.size()) return AppendValue(column, index, style, out);
  const Range items = ItemsBelow(column, dim, {index, index + 1});
  out += '[';
  for (uint64_t item = items.begin; item < items.end; ++item) {
    if (item > items.begin) out += ',';
    AppendItem(column, dim + 1, item, style, out);
  }
  out += ']';
}

}  // namespace

void AppendJsonValue(const Column& column, size_t row, std::string& out) {
  AppendItem(column, 0, row, NonFinite::kWords, out);
}

void AppendJsonLines(const Batch& batch, std::string& out) {
  std::vector<std::string> keys;
  for (const Field& field : *batch.schema) {
    std::string key = keys.empty() ? "" : ",";
    AppendJsonString(field.name, key);
    keys.push_back(key + ':');
  }
  for (size_t row = 0; row < batch.num_rows; ++row) {
    out += '{';
    for (size_t field = 0; field < keys.size(); ++field) {
      out += keys[field];
      if (batch.columns[field]->IsValid(row)) {
        AppendItem(*batch.columns[field], 0, row, NonFinite::kTags, out);
      } else {
        out += "null";
      }
    }
    out += "}\n";
  }
}

}  // namespace headrace
