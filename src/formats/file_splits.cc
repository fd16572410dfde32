#include "formats/file_splits.h"

#include <array>

#include "views/row_views.h"

namespace headrace {

Tables SplitAtFiles(const FileTable& table, uint64_t count, const OpenPart& open,
                    SplitFingerprint fingerprint) {
  const Partition rows = table.RowsByFile();
  const uint64_t of_whole = fingerprint == SplitFingerprint::kOfSlice ? table.fingerprint() : 0;
  Tables splits;
  Range open_files;
  TablePtr opened;  // neighbouring splits often have the same files
  for (uint64_t number = 0; number < count; ++number) {
    const Range own = EvenPart(rows.total(), number, count);
    const Range files =
        own.size() > 0 ? Range{rows.Find(own.begin), rows.Find(own.end - 1) + 1} : Range{0, 1};
    if (files.begin != open_files.begin || files.end != open_files.end) {
      Opening part = table.opening().WithFiles(files);
      part.options.schema = *table.schema();
      part.options.columns.reset();
      part.options.defaults.clear();
      opened = open(std::move(part), files, rows[files.end - 1].end - rows[files.begin].begin);
      open_files = files;
    }
    const uint64_t start = own.size() > 0 ? own.begin - rows[files.begin].begin : 0;
    const std::array<uint64_t, 3> slice = {own.begin, own.size(), 1};
    splits.push_back(fingerprint == SplitFingerprint::kOfOwnFiles
                         ? SliceRows(opened, start, own.size(), 1)
                         : PieceOfRows(opened, {start, start + own.size()},
                                       FingerprintOfView(of_whole, ViewKind::kSlice, slice)));
  }
  return splits;
}

std::vector<std::string> JobForEachFile(const Opening& opening, uint64_t /*splits*/,
                                        uint64_t cores) {
  std::vector<std::string> jobs;
  for (uint64_t file = 0; file < opening.files.size(); ++file) {
    Opening one = opening.WithFiles({file, file + 1});
    one.options.threads = opening.files.size() < cores ? 0 : 1;
    Buffer job;
    one.AppendTo(job);
    jobs.emplace_back(AsText(job.bytes()));
  }
  return jobs;
}

void CheckReportCount(const Opening& opening, std::span<const std::string> reports) {
  if (reports.size() != opening.files.size())
    throw UsageError("there must be a report for each job");
}

std::vector<std::string> WarningsOfPass(const FileTable& table) {
  std::vector<std::string> warnings = table.warnings();
  warnings.erase(warnings.begin(), warnings.begin() + std::ssize(table.opening().warnings));
  for (const Damage& damage : table.damage()) warnings.push_back(WarningOf(damage));
  return warnings;
}

}  // namespace headrace
