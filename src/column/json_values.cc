#include "column/json_values.h"

#include <simdjson.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/base64.h"
#include "base/bytes.h"
#include "base/controls.h"
#include "base/text.h"
#include "column/cast.h"
#include "headrace/error.h"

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

void AppendFloat(double value, NonFinite style, std::string& out) {
  if (std::isfinite(value)) {
    // Readers tell a float from an integer by its text.
    if (AppendChars(value, out).find_first_of(".e") == std::string_view::npos) out += ".0";
  } else if (style == NonFinite::kWords) {
    if (value < 0) out += '-';
    out += std::isnan(value) ? "NaN" : "Infinity";
  } else {
    const uint64_t fraction = std::bit_cast<uint64_t>(value) & LowBits(52);
    const bool is_plain = fraction == 0 || fraction == uint64_t{1} << 51;
    out += fmt::format(R"({{"float":"{}{}"}})", value,
                       is_plain ? "" : fmt::format("({:#x})", fraction));
  }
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

void AppendEscaped(std::string_view text, bool escapes_quotes, std::string& out) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (escapes_quotes && (text[i] == '"' || text[i] == '\\')) {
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
}

}  // namespace

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  AppendEscaped(text, /*escapes_quotes=*/true, out);
  out += '"';
}

void AppendJsonText(DType dtype, std::string_view text, std::string& out) {
  if (dtype == DType::kString) return AppendJsonString(text, out);
  if (dtype == DType::kBytes) return AppendBytes(text, out);
  std::string minified;
  AppendMinified(text, minified);
  AppendEscaped(minified, /*escapes_quotes=*/false, out);
}

void AppendJsonNumber(DType dtype, const std::byte* value, NonFinite style, std::string& out) {
  VisitNumber(dtype, [&]<class T>(T) {
    if constexpr (std::is_same_v<T, bool>) {
      out += Load<uint8_t>(value) != 0 ? "true" : "false";
    } else if constexpr (std::is_integral_v<T>) {
      AppendChars(Load<T>(value), out);
    } else {
      AppendFloat(ToDouble(Load<T>(value)), style, out);
    }
  });
}

void AppendMinified(std::string_view json, std::string& out) {
  const size_t start = out.size();
  out.resize(start + json.size() + simdjson::SIMDJSON_PADDING);
  size_t size = 0;
  if (simdjson::minify(json.data(), json.size(), &out[start], size) != simdjson::SUCCESS)
    throw DataError("a value of dtype json has a string with no end");
  out.resize(start + size);
}

}  // namespace headrace
