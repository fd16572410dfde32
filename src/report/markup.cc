#include "report/markup.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/controls.h"
#include "base/text.h"
#include "column/builder.h"
#include "report/profile.h"
#include "report/thumbnail.h"

namespace headrace::report {
namespace {

// Returns at most the first `size` bytes of `text`, ending between characters if it is UTF-8.
std::string_view Start(std::string_view text, size_t size) {
  if (text.size() <= size) return text;
  for (int back = 0; back < 3 && size > 0 && (text[size] & 0xc0) == 0x80; ++back) --size;
  return text.substr(0, size);
}

std::string Describe(std::string_view value, size_t most) {
  if (const std::string_view format = ImageFormat(value); !format.empty())
    return fmt::format("{}, {}", format, HumanSize(value.size()));
  const std::string_view start = Start(value, most);
  const auto is_binary = [](char c) { return static_cast<uint8_t>(c) < '\a'; };
  if (IsUtf8(start) && std::ranges::none_of(start, is_binary))
    return Quoted(start) + (start.size() < value.size() ? "…" : "");
  constexpr size_t kShown = 6;
  std::string text = HumanSize(value.size()) + ":";
  for (const char c : value.substr(0, kShown))
    text += fmt::format(" {:02x}", static_cast<uint8_t>(c));
  return text + (value.size() > kShown ? " …" : "");
}

void AppendItem(const Column& column, size_t dim, uint64_t index, size_t most, std::string& out) {
  const DType dtype = column.type.dtype;
  if (dim < column.type.shape.size()) {
    const Range items = ItemsBelow(column, dim, {index, index + 1});
    out += '[';
    for (uint64_t item = items.begin; item < items.end; ++item) {
      if (item > items.begin) out += ", ";
      if (out.size() >= most) {
        out += fmt::format("… {} more", items.end - item);
        break;
      }
      AppendItem(column, dim + 1, item, most, out);
    }
    out += ']';
  } else if (IsText(dtype)) {
    out += Describe(column.String(index), most);
  } else if (dtype == DType::kNull) {
    out += "null";
  } else if (dtype == DType::kBool) {
    out += NumberAt(column, index) != 0 ? "true" : "false";
  } else if (dtype == DType::kFloat64) {
    out += fmt::format("{}", static_cast<double>(NumberAt(column, index)));
  } else if (IsFloat(dtype)) {
    out += fmt::format("{}", static_cast<float>(NumberAt(column, index)));
  } else {
    out += NumberText(NumberAt(column, index), true);
  }
}

std::string BinText(const Histogram& histogram, size_t bin) {
  const auto text = [&](Number edge) { return NumberText(edge, histogram); };
  const Number first = histogram.edges[bin];
  const Number end = histogram.edges[bin + 1];
  if (!histogram.is_of_integers) return text(first) + " to under " + text(end);
  return end - first <= 1 ? text(first) : text(first) + " to " + text(end - 1);
}

}  // namespace

std::string Html(std::string_view text, size_t most) {
  const std::string escaped = Escaped(Start(text, most));
  const std::string_view shown = Start(escaped, most);
  std::string html;
  for (const char c : shown) {
    switch (c) {
      case '&': html += "&amp;"; break;
      case '<': html += "&lt;"; break;
      case '>': html += "&gt;"; break;
      case '"': html += "&#34;"; break;
      case '\'': html += "&#39;"; break;
      default: html += c;
    }
  }
  return text.size() > most || escaped.size() > most ? html + "…" : html;
}

std::string Grouped(uint64_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", Grouped(count / 1000), count % 1000);
}

std::string Grouped(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", Grouped(count), noun, count == 1 ? "" : "s");
}

std::string Percent(uint64_t part, uint64_t whole) {
  if (part == 0) return "0%";
  if (part >= whole) return "100%";
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  if (percent < 0.1) return "&lt;0.1%";
  return percent > 99.9 ? "&gt;99.9%" : fmt::format("{:.1f}%", percent);
}

std::string NumberText(Number value, bool is_integer, int digits) {
  return is_integer ? fmt::format("{:.0f}", value) : fmt::format("{:.{}g}", value, digits);
}

std::string NumberText(Number value, const Histogram& histogram) {
  const Number least = histogram.summary.least;
  const Number most = histogram.summary.most;
  const Number ratio = least == most ? 1 : std::max(-least, most) / (most - least);
  return NumberText(value, histogram.is_of_integers,
                    5 + std::max(static_cast<int>(std::log10(ratio)), 0));
}

std::string StringPreview(std::string_view value, size_t most) {
  return Html(Describe(value, most), 2 * most);
}

std::string RowPreview(const Column& column, size_t row, size_t most) {
  if (!column.IsValid(row)) return "<span class=faint>missing</span>";
  std::string text;
  AppendItem(column, 0, row, most, text);
  return Html(text, 2 * most + 40);
}

std::string Bars(const Histogram& histogram, std::string_view unit) {
  if (histogram.counts.size() < 2) return "";
  const uint64_t tallest = std::ranges::max(histogram.counts);
  std::string html = "<div class=bars>";
  for (size_t bin = 0; bin < histogram.counts.size(); ++bin) {
    const uint64_t count = histogram.counts[bin];
    // A bin that is not empty is never too low to see.
    const uint64_t height = count == 0 ? 0 : std::max<uint64_t>(100 * count / tallest, 3);
    html += fmt::format(R"(<span title="{}{}: {}"><i style="height:{}%"></i></span>)",
                        BinText(histogram, bin), unit, Grouped(count), height);
  }
  return html + "</div>";
}

}  // namespace headrace::report
