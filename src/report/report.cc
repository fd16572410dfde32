#include "report/report.h"

#include "base/partition.h"
#include "base/progress.h"
#include "base/text.h"
#include "io/outputs.h"
#include "io/paths.h"
#include "report/markup.h"
#include "report/sections.h"
#include "report/style.h"
#include "table/file_table.h"

namespace headrace::report {
namespace {

// With the limits on each piece of text, these keep a page to a few megabytes.
constexpr size_t kListedColumns = 2000;
constexpr size_t kSampledColumns = 200;
constexpr size_t kShownRows = 10;
constexpr size_t kShownNotes = 12;
constexpr SampleLimits kPageSample{.rows = 100'000, .bytes = 128 << 20, .runs = 2048};
constexpr GalleryLimits kPageGalleries{
    .galleries = 6, .pictures = 16, .side = 248, .bytes = 3 << 20};

constexpr size_t kBriefColumns = 24;
constexpr SampleLimits kBriefSample{.rows = 2000, .bytes = 8 << 20, .runs = 50};
constexpr GalleryLimits kBriefGalleries{
    .galleries = 1, .pictures = 8, .side = 168, .bytes = 256 << 10};

std::string Heading(std::string_view title, std::string_view remark) {
  return fmt::format("<h2>{} <span class=faint>{}</span></h2>\n", title, remark);
}

// A page is passed around, so this leaves out folders, and a URL's credentials and signature.
std::string Title(std::span<const std::filesystem::path> opened) {
  std::string_view name = opened.front().native();
  if (IsUrl(opened.front())) name = name.substr(0, name.find('?'));
  name = name.substr(0, name.find_last_not_of('/') + 1);
  name.remove_prefix(name.rfind('/') + 1);
  return Html(name) + (opened.size() > 1 ? fmt::format(" and {} more", opened.size() - 1) : "");
}

std::string Facts(const DatasetInfo& info, size_t columns) {
  std::string html = "<div class=facts>";
  const auto add = [&](std::string_view name, std::string_view value) {
    if (value.empty()) return;
    html += fmt::format("<div class=card><span class=faint>{}</span><b>{}</b></div>", name, value);
  };
  add("Rows", Grouped(info.rows));
  add("Columns", Grouped(columns));
  add("Size", HumanSize(info.bytes));
  add("Files", Grouped(info.files));
  add("Format", Html(info.format));
  add("Compression", Html(info.compression));
  add("Payload", Html(info.payload));
  return html + "</div>\n";
}

std::string Notes(const Dataset& dataset, const DatasetInfo& info) {
  std::vector<std::string> notes = dataset.warnings();
  if (const std::vector<Damage> damage = dataset.damage(); !damage.empty()) {
    notes.push_back(fmt::format("Damage was skipped in {}, first in {} at byte {}: {}",
                                Grouped(damage.size(), "place"), Printable(damage[0].file),
                                damage[0].offset, damage[0].problem));
  }
  const size_t warnings = notes.size();
  for (const std::string& note : info.notes) {
    if (std::ranges::count(std::span(notes).first(warnings), note) == 0) notes.push_back(note);
  }
  std::string html;
  for (const std::string& note : std::span(notes).first(std::min(notes.size(), kShownNotes)))
    html += "<p class=note>" + Html(note, 600) + "</p>\n";
  if (notes.size() > kShownNotes) {
    html += fmt::format("<p class=note>and {}, which <code>headrace info</code> prints</p>\n",
                        Grouped(notes.size() - kShownNotes, "more note"));
  }
  return html;
}

std::string Provenance(const Sample& sample, uint64_t rows) {
  if (sample.rows.size() == rows) return "from all " + Grouped(rows, "row");
  return fmt::format("from a sample of {} of the {}", Grouped(sample.rows.size()),
                     Grouped(rows, "row"));
}

// To follow a remark on a part that has room for `shown` columns.
std::string CutShort(size_t shown, size_t columns) {
  return shown >= columns
             ? ""
             : fmt::format("; only the first {} of {}", Grouped(shown), Grouped(columns, "column"));
}

std::string SampledParts(const Table& table) {
  const Sample sample = DrawSample(table, kSampledColumns, kPageSample);
  if (sample.rows.empty()) return "";
  const size_t columns = sample.schema->size();
  const std::string cut = CutShort(columns, table.schema()->size());
  ProgressMeter meter("drawing", ProgressUnit::kRows, sample.rows.size());
  std::string html;
  for (const Gallery& gallery : MakeGalleries(sample, kPageGalleries)) {
    const std::string& name = (*sample.schema)[gallery.field].name;
    html += Heading("Images", Html(name) + ", from " + Grouped(gallery.pictures.size(), "row")) +
            "<div class=card>" + Pictures(sample, gallery) + "</div>\n";
  }
  html += Heading("Distributions", Provenance(sample, table.rows()) + cut) + "<div class=cards>";
  for (size_t field = 0; field < columns; ++field) {
    html += ColumnCard(sample, field);
    meter.Advance(EvenPart(sample.rows.size(), field, columns).size());
  }
  return html + "</div>\n" + Heading("Rows", "some from all over the data" + cut) +
         RowTable(sample, kShownRows);
}

}  // namespace

void WritePage(const Dataset& dataset, std::span<const std::filesystem::path> opened,
               const std::filesystem::path& path) {
  const Table& table = *dataset.table();
  Outputs outputs(InputFiles(table));
  Sink& sink = outputs.Add(path);
  const DatasetInfo info = dataset.Describe();
  const auto listed = std::span(info.columns).first(std::min(info.columns.size(), kListedColumns));
  sink.Write(AsBytes(fmt::format(
      R"(<!doctype html>
<html lang=en>
<meta charset=utf-8>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name=viewport content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}{2}</style>
<body class=headrace>
<div class=brand>headrace report</div>
<h1>{0}</h1>
{3}{4}{5}{6}{7}</body>
</html>
)",
      Title(opened), kSharedStyle, kPageStyle, Facts(info, info.columns.size()),
      Notes(dataset, info),
      Heading("Columns", "exact, over all rows" + CutShort(listed.size(), info.columns.size())),
      ColumnTable(listed, info.rows, kSampledColumns), SampledParts(table))));
  outputs.Commit();
}

bool IsQuickToCount(const Dataset& dataset) {
  constexpr uint64_t kQuickBytes = 8 << 20;
  return std::ranges::all_of(dataset.table()->sources(), [](const FileTable* source) {
    return source->opening().bytes() <= kQuickBytes || !source->NeedsPass();
  });
}

std::string Brief(const Dataset& dataset) {
  constexpr uint64_t kHeadRows = 500;
  const Table& table = *dataset.table();
  const Opening& opening = table.sources().front()->opening();
  std::optional<Sample> sample;
  std::string headline;
  std::string remark;
  if (IsQuickToCount(dataset)) {
    sample = DrawSample(table, kSampledColumns, kBriefSample);
    headline = Grouped(table.rows(), "row") + ", " + Grouped(table.schema()->size(), "column");
    remark = "Figures " + Provenance(*sample, table.rows()) +
             CutShort(kBriefColumns, table.schema()->size());
  } else {
    sample = SampleHead(table, kHeadRows);
    headline = fmt::format("{} in {}, not yet indexed", HumanSize(opening.bytes()),
                           Grouped(opening.files.size(), "file"));
    remark = "<code>len()</code> indexes the files";
    if (sample) {
      remark = fmt::format("Types and figures from the first {}{}. {}",
                           Grouped(sample->rows.size(), "row"),
                           CutShort(kBriefColumns, sample->schema->size()), remark);
    }
  }
  std::string body;
  if (sample) {
    body = BriefTable(*sample, kBriefColumns);
    for (const Gallery& gallery : MakeGalleries(*sample, kBriefGalleries))
      body += Pictures(*sample, gallery);
  }
  // The other two classes keep a notebook from taking dollar signs in the data for formulas.
  return fmt::format(R"(<div class="headrace tex2jax_ignore mathjax_ignore"><style>{}</style>)"
                     "<p><b>headrace.Dataset</b> {}</p>\n{}<p class=faint>{}.</p></div>",
                     kSharedStyle, headline, body, remark);
}

}  // namespace headrace::report
