#include "report/sections.h"

#include "base/base64.h"
#include "base/text.h"
#include "column/types.h"
#include "report/markup.h"

namespace headrace::report {
namespace {

std::string Meter(uint64_t part, uint64_t whole) {
  const double percent =
      part == 0 ? 0 : std::max(100 * static_cast<double>(part) / static_cast<double>(whole), 2.0);
  return fmt::format(R"(<span class=meter><i style="width:{:.0f}%"></i></span>)", percent);
}

std::string TypeCode(const Feature& type) { return "<code>" + Html(ToString(type)) + "</code>"; }

std::string Lengths(const ColumnSummary& column) {
  if (column.present == 0) return "";
  if (column.fewest == column.most) return Grouped(column.most);
  return fmt::format("{} to {} <span class=faint>mean {:.1f}</span>", Grouped(column.fewest),
                     Grouped(column.most),
                     static_cast<double>(column.values) / static_cast<double>(column.present));
}

std::string Caption(std::string_view left, std::string_view right) {
  return fmt::format(R"(<div class="caption faint"><span>{}</span><span>{}</span></div>)", left,
                     right);
}

std::string Chart(std::string title, const Histogram& histogram, std::string_view unit = "") {
  const NumberSummary& summary = histogram.summary;
  std::string odd = summary.not_finite == 0
                        ? ""
                        : Caption("NaN or infinite",
                                  Percent(summary.not_finite, summary.not_finite + summary.count));
  if (summary.count == 0) return odd;
  const auto text = [&](Number value) { return NumberText(value, histogram).append(unit); };
  if (summary.least == summary.most) return Caption(title, "always " + text(summary.least)) + odd;
  if (histogram.is_logarithmic) title += ", log scale";
  return fmt::format(R"({}{}<div class="axis faint"><span>{}</span><span>{}</span></div>{})",
                     Caption(title, "mean " + NumberText(summary.mean(), false).append(unit)),
                     Bars(histogram, unit), text(summary.least), text(summary.most), odd);
}

// Returns whether any value repeats often enough to be listed as common.
bool HasCommonValues(const Profile& profile) {
  return !profile.common.empty() && profile.common[0].count > 1 &&
         profile.common[0].count >= profile.values.summary.count / 200;
}

std::string Distinct(const Profile& profile) {
  return (profile.has_uncounted ? "over " : "") + Grouped(profile.common.size()) + " distinct";
}

std::string CommonValues(const Profile& profile) {
  constexpr size_t kShown = 5;
  std::string html = Caption("Common values", Distinct(profile)) + "<div class=common>";
  for (const auto& [value, count] :
       std::span(profile.common).first(std::min(kShown, profile.common.size()))) {
    html += fmt::format("<code>{}</code><span>{}{}</span>", StringPreview(value, 60),
                        Percent(count, profile.values.summary.count),
                        Meter(count, profile.common[0].count));
  }
  return html + "</div>";
}

std::string Image(const Picture& picture) {
  constexpr size_t kLargestTiny = 64;
  const auto& [format, file, problem, width, height] = picture.thumbnail;
  if (file.empty()) return fmt::format(R"(<div class="absent faint">{}</div>)", problem);
  const bool is_tiny = width > 0 && std::max(width, height) <= kLargestTiny;
  std::string html =
      fmt::format(R"(<img{} alt="row {}" src="data:image/{};base64,)", is_tiny ? " class=tiny" : "",
                  picture.row.number, LowerCase(format));
  AppendBase64(AsBytes(file), html);
  return html + "\">";
}

// Describes the column's values in a few words: how many are distinct, or their range.
std::string Gist(const Sample& sample, size_t field, const Profile& profile) {
  const NumberSummary& summary = profile.values.summary;
  const DType dtype = (*sample.schema)[field].type.dtype;
  if (summary.count == 0) return "";
  if (HasCommonValues(profile)) return Distinct(profile);
  const auto text = [&](Number value) {
    return IsText(dtype) ? HumanSize(static_cast<uint64_t>(value))
                         : NumberText(value, profile.values);
  };
  return text(summary.least) + (summary.least == summary.most ? "" : " to " + text(summary.most));
}

}  // namespace

std::string ColumnTable(std::span<const ColumnSummary> columns, uint64_t rows, size_t linked) {
  uint64_t largest = 0;
  for (const ColumnSummary& column : columns) largest = std::max(largest, column.stored_bytes);
  std::string html =
      R"(<div class="card scroll"><table><tr><th>Name<th>Type<th class=right>Missing)"
      "<th>Values per row<th class=right>Stored size\n";
  for (size_t i = 0; i < columns.size(); ++i) {
    const ColumnSummary& column = columns[i];
    const std::string name = "<b>" + Html(column.name) + "</b>";
    const uint64_t missing = rows - std::min(rows, column.present);
    html += fmt::format(
        R"(<tr><td>{}<td>{}<td class="right missing" title="{}">{}<td>{}<td class=right>{}{})"
        "\n",
        i < linked ? fmt::format(R"(<a href="#column-{}">{}</a>)", i, name) : name,
        TypeCode(column.type), Grouped(missing, "row"),
        missing == 0 ? "" : Percent(missing, rows) + Meter(missing, rows), Lengths(column),
        HumanSize(column.stored_bytes), Meter(column.stored_bytes, largest));
  }
  return html + "</table></div>\n";
}

std::string ColumnCard(const Sample& sample, size_t field) {
  const auto& [name, type] = (*sample.schema)[field];
  const Profile profile = ProfileColumn(sample, field);
  std::string body = Chart("Values per row", profile.lengths);
  if (HasCommonValues(profile)) body += CommonValues(profile);
  if (!IsText(type.dtype)) {
    body += Chart("Values", profile.values);
  } else if (!HasCommonValues(profile) || profile.has_uncounted) {
    body += Chart("Length", profile.values, " B");
  }
  return fmt::format(
      "<section class=card id=column-{}><h3><span>{}</span><span class=faint>{}</span></h3>{}"
      "</section>\n",
      field, Html(name), TypeCode(type), body.empty() ? Caption("No values", "") : body);
}

std::string Pictures(const Sample& sample, const Gallery& gallery) {
  std::vector<size_t> labels = FindLabels(*sample.schema);
  std::erase(labels, gallery.field);
  std::string html = "<div class=gallery>";
  for (const Picture& picture : gallery.pictures) {
    html += "<figure>" + Image(picture) + "<figcaption>";
    for (const size_t label : labels) {
      html += fmt::format(R"(<div title="{}"><b>{}</b></div>)", Html((*sample.schema)[label].name),
                          RowPreview(sample.ColumnOf(picture.row, label), picture.row.index, 40));
    }
    html += fmt::format("<div class=faint>row {}</div>", picture.row.number);
    if (const Thumbnail& original = picture.thumbnail; original.width > 0)
      html += fmt::format("<div class=faint>{} × {}</div>", original.width, original.height);
    html += "</figcaption></figure>\n";
  }
  return html + "</div>\n";
}

std::string RowTable(const Sample& sample, size_t count) {
  std::string html = R"(<div class="card scroll"><table><tr><th class=right>Row)";
  for (const Field& field : *sample.schema) html += "<th>" + Html(field.name);
  for (const Sample::Row& row : SpreadOut(sample.rows, count)) {
    html += fmt::format("\n<tr><td class=right><span class=faint>{}</span>", row.number);
    for (size_t field = 0; field < sample.schema->size(); ++field)
      html += "<td><code>" + RowPreview(sample.ColumnOf(row, field), row.index, 32) + "</code>";
  }
  return html + "</table></div>\n";
}

std::string BriefTable(const Sample& sample, size_t count) {
  std::string html =
      "<div class=scroll><table><tr><th>Column<th>Type<th class=right>Missing<th colspan=2>Values"
      "<th>Example\n";
  for (size_t field = 0; field < std::min(count, sample.schema->size()); ++field) {
    const auto& [name, type] = (*sample.schema)[field];
    const Profile profile = ProfileColumn(sample, field);
    const uint64_t missing = sample.rows.size() - profile.present;
    const auto example = std::ranges::find_if(sample.rows, [&](const Sample::Row& row) {
      return sample.ColumnOf(row, field).IsValid(row.index);
    });
    html += fmt::format(
        "<tr><td><b>{}</b><td>{}<td class=right>{}<td>{}<td>{}<td><code>{}</code>\n", Html(name),
        TypeCode(type), missing == 0 ? "" : Percent(missing, sample.rows.size()),
        HasCommonValues(profile) ? "" : Bars(profile.values, IsText(type.dtype) ? " B" : ""),
        Gist(sample, field, profile),
        example == sample.rows.end()
            ? ""
            : RowPreview(sample.ColumnOf(*example, field), example->index, 32));
  }
  return html + "</table></div>\n";
}

}  // namespace headrace::report
