#include "cli/info.h"

#include <algorithm>

#include "base/text.h"
#include "cli/json.h"

namespace headrace::cli {
namespace {

double Ratio(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string Lengths(const ColumnSummary& column) {
  if (column.present == 0) return "";
  if (column.fewest == column.most) return std::to_string(column.most);
  return fmt::format("{} to {}, mean {:.1f}", column.fewest, column.most,
                     Ratio(column.values, column.present));
}

std::string Missing(uint64_t present, uint64_t rows) {
  if (present >= rows) return "";
  return fmt::format("{} ({:.1f}%)", rows - present, 100 * Ratio(rows - present, rows));
}

size_t Characters(std::string_view utf8) {
  return static_cast<size_t>(
      std::ranges::count_if(utf8, [](char c) { return (c & 0xc0) != 0x80; }));
}

using Line = std::vector<std::string>;

// The index of the size column, which is right-aligned like the ratio column after it.
constexpr size_t kSizeColumn = 4;

std::string Tabulated(const std::vector<Line>& lines) {
  std::vector<size_t> widths(lines.front().size());
  for (const Line& line : lines) {
    for (size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], Characters(line[i]));
  }
  std::string text;
  for (const Line& line : lines) {
    for (size_t i = 0; i < line.size(); ++i) {
      const std::string padding(widths[i] - Characters(line[i]), ' ');
      text +=
          (i == kSizeColumn || i == kSizeColumn + 1 ? padding + line[i] : line[i] + padding) + "  ";
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string InfoAsText(const DatasetInfo& info) {
  std::string text = fmt::format("format   {}{}\n", info.format,
                                 info.compression.empty() ? "" : ", " + info.compression);
  if (!info.payload.empty()) text += fmt::format("payload  {}\n", info.payload);
  text += fmt::format("files    {}\nrecords  {}\nsize     {}\n", info.files, info.rows,
                      HumanSize(info.bytes));
  for (const std::string& note : info.notes) text += fmt::format("note     {}\n", note);

  std::vector<Line> lines = {
      {"column", "type", "missing", "values per row", "size", "ratio", "encodings"}};
  for (const ColumnSummary& column : info.columns) {
    std::string encodings;
    for (const std::string& name : column.encodings)
      encodings += (encodings.empty() ? "" : ", ") + Printable(name);
    lines.push_back({Printable(column.name), ToString(column.type),
                     Missing(column.present, info.rows), Lengths(column),
                     HumanSize(column.stored_bytes),
                     column.stored_bytes == 0
                         ? ""
                         : fmt::format("{:.1f}x", Ratio(column.decoded_bytes, column.stored_bytes)),
                     encodings});
  }
  if (info.format != "pack") {
    for (Line& line : lines) line.resize(kSizeColumn + 1);
  }
  return text + '\n' + Tabulated(lines);
}

std::string InfoAsJson(const DatasetInfo& info) {
  const auto dimension = [](int64_t length) {
    return length == kRagged ? "null" : std::to_string(length);
  };
  const auto describe = [&](const ColumnSummary& column) {
    return fmt::format(
        R"({{"name":{},"dtype":"{}","shape":{},"nullable":{},"missing":{},"values":{},"min_length":{},"max_length":{},"bytes":{}{}}})",
        Json(column.name), DTypeName(column.type.dtype), JsonArray(column.type.shape, dimension),
        column.type.nullable, info.rows - column.present, column.values, column.fewest, column.most,
        column.stored_bytes,
        info.format != "pack"
            ? ""
            : fmt::format(R"(,"decoded_bytes":{},"encodings":{})", column.decoded_bytes,
                          JsonArray(column.encodings, Json)));
  };
  return fmt::format(
      R"({{"format":{},"compression":{},"payload":{},"files":{},"records":{},"bytes":{},"columns":{},"notes":{}}})"
      "\n",
      Json(info.format), info.compression.empty() ? "null" : Json(info.compression),
      info.payload.empty() ? "null" : Json(info.payload), info.files, info.rows, info.bytes,
      JsonArray(info.columns, describe), JsonArray(info.notes, Json));
}

}  // namespace headrace::cli
