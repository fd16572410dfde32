#include "formats/records/split_jobs.h"

#include <algorithm>

#include "base/text.h"
#include "formats/file_splits.h"
#include "formats/records/table.h"

namespace headrace {
namespace {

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

// A job is an opening of one file, then each split that has a share of it and where that ends.
std::vector<std::string> ListJobs(const Opening& all, uint64_t splits, uint64_t cores) {
  Opening one = all;
  one.options.columns.reset();
  one.options.schema.reset();
  one.options.defaults.clear();
  one.options.payload = "raw";
  one.options.threads = all.files.size() < cores ? 0 : 1;
  const uint64_t total = all.bytes();
  std::vector<std::string> jobs;
  uint64_t start = 0;
  uint64_t split = 0;
  for (size_t file = 0; file < all.files.size(); ++file) {
    one.files = {all.files[file]};
    if (!all.manifest.records.empty()) one.manifest.records = {all.manifest.records[file]};
    Buffer job;
    one.AppendTo(job);
    const uint64_t end = start + one.bytes();
    for (uint64_t at = start; at < end;) {
      const uint64_t split_end = EvenPart(total, split, splits).end;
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
std::string RunJob(Opening opening, ByteCursor& in) {
  const std::shared_ptr<const RecordTable> table = RecordTable::Open(std::move(opening));
  const RecordIndex& index = table->set().index();
  Buffer report;
  index.survey.AppendTo(table->set().framing().contents, report);
  AppendVarint(index.damage.size(), report);
  for (const Damage& damage : index.damage) AppendText(WarningOf(damage), report);

  RecordCursor cursor(table->set());
  for (uint64_t first = 0; !in.empty();) {
    const uint64_t split = in.Varint("a split");
    const uint64_t end = RowAt(in.Varint("a size"), table->opening().bytes(), index.rows.total());
    while (first < end) {
      const Range run{first, std::min(end, EndOfRun(first, index.survey.images.markers()))};
      ForEachExtent(table->set(), run, cursor, [&](size_t /*file*/, const Extent& extent) {
        AppendVarint(split, report);
        extent.AppendTo(report);
      });
      first = run.end;
    }
  }
  return std::string(AsText(report.bytes()));
}

Tables FinishJobs(const Opening& opening, uint64_t splits, std::span<const std::string> reports,
                  std::vector<std::string>& warnings) {
  const std::shared_ptr<const RecordTable> table = RecordTable::Open(opening);
  const auto& files = opening.files;
  CheckReportCount(opening, reports);

  Survey survey;
  Partition records;
  std::vector<ByteCursor> rests;
  for (const std::string& report : reports) {
    ByteCursor& in = rests.emplace_back(AsBytes(report));
    const Survey own = Survey::Read(table->set().framing().contents, in);
    survey.Append(own);
    records.Add(own.records);
    for (size_t left = in.Count("the damage count"); left > 0; --left)
      warnings.emplace_back(in.Text("a message"));
  }
  const PayloadReading how = table->payloads().ReadingFor(survey, [&](uint64_t record) {
    const size_t file = records.Find(record);
    return Location{files[file]->name(), {}, record - records[file].begin};
  });
  if (!how.warning.empty()) warnings.push_back(how.warning);

  std::vector<RecordSplit> pieces(splits, RecordSplit(opening, how, opening.takes_all()));
  for (size_t file = 0; file < files.size(); ++file) {
    for (ByteCursor& in = rests[file]; !in.empty();) {
      RecordSplit& piece = pieces[in.VarintUpTo(splits - 1, "a split")];
      Extent extent = Extent::Read(in);
      const uint64_t first = records[file].begin + extent.records.begin;
      const auto skips = [&](Range run) { return run.begin <= first && first < run.end; };
      if (std::ranges::any_of(how.skipped.records, skips)) continue;
      piece.Add(files[file], std::move(extent));
    }
  }
  Tables opened;
  for (RecordSplit& piece : pieces) opened.push_back(std::move(piece).Open());
  return opened;
}

}  // namespace

const SplitJobs kRecordSplitJobs = {ListJobs, RunJob, FinishJobs};

}  // namespace headrace
