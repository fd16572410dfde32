#include "payload/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "base/base64.h"
#include "base/controls.h"
#include "base/text.h"
#include "column/builder.h"

namespace headrace {
namespace {

template <class T>
std::string_view AppendChars(T value, std::string& out) {
  std::array<char, 32> text{};
  const auto size =
      static_cast<size_t>(std::to_chars(text.begin(), text.end(), value).ptr - text.data());
  out.append(text.data(), size);
  return std::string_view(out).substr(out.size() - size);
}

void AppendFloat(double value, std::string& out) {
  if (std::isfinite(value)) {
    // Readers tell a float from an integer by its text.
    if (AppendChars(value, out).find_first_of(".e") == std::string_view::npos) out += ".0";
    return;
  }
  const uint64_t fraction = std::bit_cast<uint64_t>(value) & LowBits(52);
  const bool is_plain = fraction == 0 || fraction == uint64_t{1} << 51;
  out +=
      fmt::format(R"({{"float":"{}{}"}})", value, is_plain ? "" : fmt::format("({:#x})", fraction));
}

void AppendBytes(std::string_view bytes, std::string& out) {
  if (bytes.find('\0') == std::string_view::npos && IsUtf8(bytes)) {
    out += R"({"bytes":)";
    AppendJsonString(bytes, out);
    out += '}';
  } else {
    out += R"({"base64":")";
    AppendBase64(AsBytes(bytes), out);
    out += "\"}";
  }
}

void AppendValue(const Column& column, uint64_t index, std::string& out) {
  const DType dtype = column.type.dtype;
  if (dtype == DType::kString) return AppendJsonString(column.String(index), out);
  if (dtype == DType::kBytes) return AppendBytes(column.String(index), out);
  if (dtype == DType::kNull) {
    out += "null";
    return;
  }
  VisitNumber(dtype, [&]<class T>(T) {
    if constexpr (std::is_same_v<T, bool>) {
      out += column.Values<uint8_t>()[index] != 0 ? "true" : "false";
    } else if constexpr (std::is_integral_v<T>) {
      AppendChars(column.Values<T>()[index], out);
    } else {
      AppendFloat(ToDouble(column.Values<T>()[index]), out);
    }
  });
}

void AppendItem(const Column& column, size_t dim, uint64_t index, std::string& out) {
  if (dim == column.type.shape.size()) return AppendValue(column, index, out);
  const Range items = ItemsBelow(column, dim, {index, index + 1});
  out += '[';
  for (uint64_t item = items.begin; item < items.end; ++item) {
    if (item > items.begin) out += ',';
    AppendItem(column, dim + 1, item, out);
  }
  out += ']';
}

}  // namespace

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"' || text[i] == '\\') {
      out += {'\\', text[i]};
    } else if (text[i] == '\n') {
      out += "\\n";
    } else if (const std::optional<Control> control = LeadingControl(text.substr(i))) {
      out += fmt::format("\\u{:04x}", uint32_t{control->code});
      i += control->size - 1;
    } else {
      out += text[i];
    }
  }
  out += '"';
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
        AppendItem(*batch.columns[field], 0, row, out);
      } else {
        out += "null";
      }
    }
    out += "}\n";
  }
}

}  // namespace headrace
