#include "dataset/verify.h"

#include <system_error>

#include "base/progress.h"
#include "dataset/by_file.h"
#include "dataset/cross_checks.h"
#include "dataset/formats.h"
#include "dataset/megatron_sidecar.h"
#include "dataset/record_table.h"
#include "dataset/sidecar.h"
#include "io/paths.h"
#include "records/megatron.h"

namespace headrace {
namespace {

// Runs `check`, and notes what it throws of bad data or a failed read.
void NoteFault(Verdict& verdict, const std::function<void()>& check) {
  try {
    check();
  } catch (const DataError& error) {
    verdict.faults.emplace_back(error);
  } catch (const IoError& error) {
    verdict.faults.emplace_back(error.location(), std::generic_category().message(error.errnum()));
  }
}

void NoteDamage(const std::vector<Damage>& damage, Verdict& verdict) {
  for (const Damage& each : damage) verdict.faults.emplace_back(each);
}

void ReadAllRows(const Dataset& dataset) {
  for (BatchStream batches = dataset.Scan(); batches.Next();) {
  }
}

void VerifyRecords(const RecordTable& table, ProgressMeter& progress, Verdict& verdict) {
  RecordFile file = table.records().files()[0];
  const FileIndex::Notes found = FileIndex::Build(file, table.opening().threads(), progress).notes;
  verdict.records = found.survey.records;
  verdict.unguarded = file.framing->has_checksums || file.HasSidecar() ? 0 : 1;
  // If nothing shows that it is of this format, the error of a plain opening is the truer one.
  if (verdict.records == 0 && !found.damage.empty()) Dataset::Open({file.name()});
  if (file.source->size() == 0 && HasGzipName(file.name()))
    throw DataError({file.name()}, "the file is empty, which no gzip stream is; it is cut short");
  NoteDamage(found.damage, verdict);
  if (found.damage.empty()) {
    file.skip_damage = false;
    NoteFault(verdict, [&] { file.CheckCount(verdict.records); });
    NoteFault(verdict, [&] { CheckDaliIndex(file, found); });
  }
  NoteFault(verdict, [&] { table.CheckPayloads(found.survey); });
}

void VerifyMegatron(const Opening& opening, ProgressMeter& progress, Verdict& verdict) {
  const FileSource& data = *opening.files[0];
  if (Sidecar::Exists(data)) {
    NoteFault(verdict,
              [&] { NoteDamage(FindMegatronDamage(data, opening.threads(), progress), verdict); });
  } else {
    verdict.unguarded = 1;
    progress.Skip(data.size());
  }
  MegatronIndex(data.OpenIndex(IdxPath(data.name())), data).CheckEntries();
}

Verdict VerifyFile(const Discovery& one, OpenOptions options, ProgressMeter& progress) {
  Verdict verdict{.files = 1};
  NoteFault(verdict, [&] {
    options.skip_damage = true;
    Opening opening(one, std::move(options));
    opening.ignores_sidecars = true;
    verdict.bytes = opening.bytes();
    const Dataset dataset(OpenTable(std::move(opening)));
    const Opening& opened = dataset.table()->opening();
    if (const auto* records = dynamic_cast<const RecordTable*>(dataset.table().get()))
      return VerifyRecords(*records, progress, verdict);
    verdict.records = dataset.size();
    if (opened.options.format == "megatron") return VerifyMegatron(opened, progress, verdict);
    NoteDamage(dataset.damage(), verdict);
    if (opened.options.format != "pack") ReadAllRows(dataset);  // a pack was read as it was opened
    progress.Advance(verdict.bytes);
  });
  return verdict;
}

// What shows only in the files together: that they share a format, and each column its type.
void VerifyTogether(const Discovery& found, const OpenOptions& options, Verdict& verdict) {
  const Dataset dataset(OpenTable({found, options}));
  (void)dataset.schema();
  if (const auto* records = dynamic_cast<const RecordTable*>(dataset.table().get()))
    records->CheckPayloads(records->records().index().survey);
  if (!found.class_folders.empty()) {
    const DatasetInfo info = dataset.Describe();
    verdict = {info.files, info.bytes, info.rows};
  }
  if (!found.class_folders.empty() || !found.tfds_folder.empty()) ReadAllRows(dataset);
}

}  // namespace

Fault::Fault(const Damage& damage)
    : at{damage.file, damage.offset}, size(damage.size), problem(damage.problem) {}

Verdict Verify(const std::vector<std::filesystem::path>& paths, const OpenOptions& options,
               const std::function<void(const Fault&)>& tell) {
  const Discovery found = Discover(paths, options.split);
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
    if (!found.declared_records.empty()) one.declared_records = {found.declared_records[i]};
    OpenOptions own = options;
    own.threads = threads;
    return VerifyFile(one, std::move(own), progress);
  };
  ForEachFile(sizes, Opening({}, options).threads(), is_compressed, verify,
              [&](uint64_t /*i*/, const Verdict& part) { add(part); });

  Verdict together;
  if (all.faults.empty()) NoteFault(together, [&] { VerifyTogether(found, options, together); });
  for (const std::string& gap : found.gaps) together.faults.emplace_back(Location(), gap);
  add(together);
  return all;
}

}  // namespace headrace
