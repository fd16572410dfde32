#include "dataset/split_plan.h"

#include <algorithm>

#include "base/text.h"
#include "dataset/formats.h"
#include "dataset/record_table.h"

namespace headrace {
namespace {

constexpr uint64_t kSmallestSplit = 1 << 20;
constexpr uint64_t kLargestSplit = 128 << 20;

// The first of `rows` that lies past `bytes` of a file's `size`, were they all of one size.
uint64_t RowAt(uint64_t bytes, uint64_t size, uint64_t rows) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(rows) * bytes / size);
}

// Where the run that starts at `first` ends, so that it is wholly within a marker or outside all.
uint64_t EndOfRun(uint64_t first, std::span<const Range> markers) {
  const auto next = std::ranges::upper_bound(markers, first, {}, &Range::end);
  if (next == markers.end()) return UINT64_MAX;
  return first < next->begin ? next->begin : next->end;
}

}  // namespace

SplitPlan::SplitPlan(Dataset dataset, uint64_t count, uint64_t cores)
    : dataset_(std::move(dataset)), count_(count), cores_(cores) {
  if (count > 1'000'000) throw UsageError("the number of splits must be from 1 to 1000000");
  if (count > 0) return;
  // Folders of images have no size until every image has been looked at.
  const uint64_t worthwhile = bytes() > 0 ? CeilDiv(bytes(), kSmallestSplit) : cores;
  count_ = std::max({std::min(cores, worthwhile), CeilDiv(bytes(), kLargestSplit), uint64_t{1}});
}

uint64_t SplitPlan::bytes() const { return dataset_.table()->opening().bytes(); }

// A job is an opening of one file, then each split that has a share of it and where that ends.
std::vector<std::string> SplitPlan::Jobs() const {
  if (dynamic_cast<const RecordTable*>(dataset_.table().get()) == nullptr) return {};
  const Opening& all = dataset_.table()->opening();
  Opening one = all;
  one.options.columns.reset();
  one.options.schema.reset();
  one.options.defaults.clear();
  one.options.payload = "raw";
  one.options.threads = all.files.size() < cores_ ? 0 : 1;
  const uint64_t total = bytes();
  std::vector<std::string> jobs;
  uint64_t start = 0;
  uint64_t split = 0;
  for (size_t file = 0; file < all.files.size(); ++file) {
    one.files = {all.files[file]};
    if (!all.declared_records.empty()) one.declared_records = {all.declared_records[file]};
    Buffer job;
    one.AppendTo(job);
    const uint64_t end = start + one.bytes();
    for (uint64_t at = start; at < end;) {
      const uint64_t split_end = EvenPart(total, split, count_).end;
      at = std::min(split_end, end);
      AppendVarint(split, job);
      AppendVarint(at - start, job);
      if (at == split_end) ++split;
    }
    start = end;
    jobs.emplace_back(AsText(job.bytes()));
  }
  return jobs;
}

// A report is the survey, what was skipped, and then extents, each after the number of its split.
std::string SplitPlan::Run(std::string_view job) {
  ByteCursor in(AsBytes(job));
  const std::shared_ptr<const Table> opened = OpenTable(Opening::Read(in));
  const auto& table = dynamic_cast<const RecordTable&>(*opened);
  const RecordIndex& index = table.records().index();
  Buffer report;
  index.survey.AppendTo(report);
  AppendVarint(index.damage.size(), report);
  for (const auto& [file, offset, size, problem] : index.damage) {
    AppendText(fmt::format("{}: skipped {} at byte {}: {}", Printable(file), Counted(size, "byte"),
                           offset, problem),
               report);
  }
  RecordCursor cursor(table.records());
  for (uint64_t first = 0; !in.empty();) {
    const uint64_t split = in.Varint("a split");
    const uint64_t end = RowAt(in.Varint("a size"), table.opening().bytes(), index.rows.total());
    Opening piece({}, {});
    while (first < end) {
      const Range run{first, std::min(end, EndOfRun(first, index.survey.images.markers()))};
      table.AddExtents(run, cursor, piece);
      first = run.end;
    }
    for (const Extent& extent : piece.extents) {
      AppendVarint(split, report);
      extent.AppendTo(report);
    }
  }
  return std::string(AsText(report.bytes()));
}

SplitPlan::Result SplitPlan::Finish(std::span<const std::string> reports) const {
  Result result;
  const auto* table = dynamic_cast<const RecordTable*>(dataset_.table().get());
  if (table == nullptr) return {dataset_.Splits(count_)};
  const auto& files = table->opening().files;
  if (reports.size() != files.size()) throw UsageError("there must be a report for each job");

  Survey survey;
  Partition records;
  std::vector<ByteCursor> rests;
  for (const std::string& report : reports) {
    ByteCursor& in = rests.emplace_back(AsBytes(report));
    const Survey own = Survey::Read(in);
    survey.Append(own);
    records.Add(own.records);
    for (size_t left = in.Count("the damage count"); left > 0; --left)
      result.warnings.emplace_back(in.Text("a message"));
  }
  const RecordTable::Reading how = table->ReadingFor(survey, [&](uint64_t record) {
    const size_t file = records.Find(record);
    return Location{files[file]->name(), {}, record - records[file].begin};
  });
  if (!how.warning.empty()) result.warnings.push_back(how.warning);

  std::vector<Opening> pieces(count_, table->BlankPiece(how));
  for (size_t file = 0; file < files.size(); ++file) {
    for (ByteCursor& in = rests[file]; !in.empty();) {
      Opening& piece = pieces[in.VarintUpTo(count_ - 1, "a split")];
      Extent extent = Extent::Read(in);
      const uint64_t first = records[file].begin + extent.records.begin;
      const auto skips = [&](Range run) { return run.begin <= first && first < run.end; };
      if (std::ranges::any_of(how.skipped.records, skips)) continue;
      piece.files.push_back(files[file]);
      piece.extents.push_back(std::move(extent));
    }
  }
  for (Opening& piece : pieces) result.splits.emplace_back(table->OpenPiece(std::move(piece)));
  return result;
}

}  // namespace headrace
