#include "open/folder_columns.h"

#include <algorithm>
#include <charconv>

namespace headrace {
namespace {

// Writers escape the characters that a path cannot hold as % and two hexadecimal digits.
std::string Unescaped(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return plain;
}

bool IsInteger(const std::string& text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

std::vector<FolderColumn> FindFolderColumns(std::span<const std::string_view> below) {
  std::vector<FolderColumn> columns;
  for (size_t file = 0; file < below.size(); ++file) {
    for (const std::filesystem::path& part : std::filesystem::path(below[file])) {
      const std::string_view text = part.native();
      const size_t equals = text.find('=');
      if (equals == 0 || equals == std::string_view::npos) continue;
      const std::string name = Unescaped(text.substr(0, equals));
      auto column = std::ranges::find(columns, name, &FolderColumn::name);
      if (column == columns.end()) column = columns.insert(column, {name});
      column->values.resize(below.size());
      const std::string value = Unescaped(text.substr(equals + 1));
      if (value == "__HIVE_DEFAULT_PARTITION__") continue;
      column->has_integers = column->has_integers && IsInteger(value);
      column->values[file] = value;
    }
  }
  return columns;
}

}  // namespace headrace
