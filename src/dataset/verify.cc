#include "dataset/verify.h"

#include "base/progress.h"
#include "dataset/formats.h"
#include "index/by_file.h"
#include "io/paths.h"
#include "table/batches.h"

namespace headrace {

namespace {

void ReadAllRows(const Table& table) {
  for (BatchStream batches = ScanRows(table); batches.Next();) {
  }
}

void VerifyRows(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) {
  const TablePtr table = OpenTable(opening);
  verdict.records = table->rows();
  ReadAllRows(*table);
  progress.Advance(verdict.bytes);
}

FileVerdict VerifyFile(const Discovery& one, OpenOptions options, ProgressMeter& progress) {
  FileVerdict verdict{{.files = 1}};
  verdict.NoteFault([&] {
    options.skip_damage = true;
    Opening opening(one, std::move(options));
    verdict.bytes = opening.bytes();
    const auto verify = ChooseFormat(opening).verify;
    (verify != nullptr ? verify : VerifyRows)(opening, progress, verdict);
  });
  return verdict;
}

// Checks what shows only in the files together: that they share a format, and each column its type.
void VerifyTogether(const Discovery& found, const OpenOptions& options, const Survey& survey,
                    Verdict& verdict) {
  Opening opening(found, options);
  const auto verify_together = ChooseFormat(opening).verify_together;
  if (verify_together != nullptr) verify_together(opening, survey);
  const TablePtr table = OpenTable(std::move(opening));
  if (!found.folders.empty()) {
    const DatasetInfo info = Describe(*table);
    verdict = {info.files, info.bytes, info.rows};
  }
  if (!found.folders.empty() || !found.manifest.folder.empty()) ReadAllRows(*table);
}

}  // namespace

Verdict Verify(const std::vector<std::filesystem::path>& paths, const OpenOptions& options,
               const std::function<void(const Fault&)>& tell) {
  const Discovery found = Discover(paths, options);
  Verdict all{.warnings = found.warnings};
  const auto add = [&](const Verdict& part) {
    all.files += part.files;
    all.bytes += part.bytes;
    all.records += part.records;
    all.unguarded += part.unguarded;
    for (const Fault& fault : part.faults) tell(all.faults.emplace_back(fault));
  };

  std::vector<uint64_t> sizes;
  uint64_t total = 0;
  for (const auto& path : found.files) total += sizes.emplace_back(SizeOrZero(path));
  ProgressMeter progress("verifying", ProgressUnit::kBytes, total);
  const auto is_compressed = [&](uint64_t i) { return HasGzipName(found.files[i]); };
  const auto verify = [&](uint64_t i, unsigned threads) {
    Discovery one;
    one.files = {found.files[i]};
    if (!found.manifest.records.empty()) one.manifest.records = {found.manifest.records[i]};
    OpenOptions own = options;
    own.threads = threads;
    return VerifyFile(one, std::move(own), progress);
  };
  Survey survey;
  ForEachFile(RowsOf({0, sizes.size()}), sizes, Opening({}, {.threads = options.threads}).threads(),
              is_compressed, verify, [&](uint64_t /*i*/, const FileVerdict& part) {
                add(part);
                survey.Append(part.survey);
              });

  Verdict together;
  if (all.faults.empty())
    together.NoteFault([&] { VerifyTogether(found, options, survey, together); });
  for (const std::string& gap : found.gaps) together.faults.emplace_back(Location(), gap);
  add(together);
  return all;
}

}  // namespace headrace
