#include "dataset/verify.h"

#include "base/progress.h"
#include "dataset/by_file.h"
#include "dataset/cross_checks.h"
#include "dataset/megatron_sidecar.h"
#include "dataset/record_formats.h"
#include "dataset/record_table.h"
#include "io/paths.h"
#include "records/megatron.h"

namespace headrace {

struct FileVerdict : Verdict {
  Survey survey{};  // of a record file
};

namespace {

// Runs `check`, and notes what it throws of bad data or a failed read.
void NoteFault(Verdict& verdict, const std::function<void()>& check) {
  try {
    check();
  } catch (const DataError& error) {
    verdict.faults.emplace_back(error);
  } catch (const IoError& error) {
    verdict.faults.emplace_back(error.location(), error.reason());
  }
}

void NoteDamage(const std::vector<Damage>& damage, Verdict& verdict) {
  for (const Damage& each : damage) verdict.faults.emplace_back(each);
}

void ReadAllRows(const Dataset& dataset) {
  for (BatchStream batches = dataset.Scan(); batches.Next();) {
  }
}

void VerifyRows(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) {
  const Dataset dataset(OpenTable(opening));
  verdict.records = dataset.size();
  ReadAllRows(dataset);
  progress.Advance(verdict.bytes);
}

FileVerdict VerifyFile(const Discovery& one, OpenOptions options, ProgressMeter& progress) {
  FileVerdict verdict{{.files = 1}};
  NoteFault(verdict, [&] {
    options.skip_damage = true;
    Opening opening(one, std::move(options));
    verdict.bytes = opening.bytes();
    const auto verify = ChooseFormat(opening).verify;
    (verify != nullptr ? verify : VerifyRows)(opening, progress, verdict);
  });
  return verdict;
}

// What shows only in the files together: that they share a format, and each column its type.
void VerifyTogether(const Discovery& found, const OpenOptions& options, const Survey& survey,
                    Verdict& verdict) {
  const Dataset dataset(OpenTable({found, options}));
  if (found.files.size() > 1) dataset.table()->CheckPayloads(survey);
  if (!found.class_folders.empty()) {
    const DatasetInfo info = dataset.Describe();
    verdict = {info.files, info.bytes, info.rows};
  }
  if (!found.class_folders.empty() || !found.tfds_folder.empty()) ReadAllRows(dataset);
}

}  // namespace

Fault::Fault(const Damage& damage)
    : at{damage.file, damage.offset}, size(damage.size), problem(damage.problem) {}

void VerifyRecords(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) {
  const std::shared_ptr<const RecordTable> table = OpenRecordTable(opening);
  RecordFile file = table->records().files()[0];
  FileIndex::Notes found = FileIndex::Build(file, opening.threads(), progress).notes;
  verdict.records = found.survey.records;
  verdict.unguarded = file.IsGuarded() ? 0 : 1;
  // Nothing has shown that the guess was right.
  if (verdict.records == 0 && opening.format_doubt) throw DataError(*opening.format_doubt);
  if (file.source->size() == 0 && HasGzipName(file.name()))
    throw DataError({file.name()}, "the file is empty, which no gzip stream is; it is cut short");
  NoteDamage(found.damage, verdict);
  if (found.damage.empty()) {
    file.skip_damage = false;
    NoteFault(verdict, [&] { file.CheckCount(verdict.records); });
    // Reading does not look at DALI's index.
    if (const std::filesystem::path dali = DaliIndexPath(file.source->path());
        !file.is_recordio() && !file.is_compressed() && PathExists(dali)) {
      NoteFault(verdict, [&] { CheckTextIndex(file, found.offsets, *FileSource::Open(dali)); });
    }
  }
  NoteFault(verdict, [&] { table->CheckPayloads(found.survey); });
  verdict.survey = std::move(found.survey);
}

void VerifyMegatron(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) {
  const FileSource& data = *opening.files[0];
  const MegatronIndex index(data.OpenIndex(IdxPath(data.name())), data);
  verdict.records = index.sequences();
  if (Sidecar::Exists(data)) {
    NoteFault(verdict, [&] {
      const Sidecar sidecar(data, opening.options.format);
      sidecar.CheckWhole();
      NoteDamage(FindMegatronDamage(data, sidecar, opening.threads(), progress), verdict);
    });
  } else {
    verdict.unguarded = 1;
    progress.Skip(data.size());
  }
  index.CheckEntries();
}

// To skip damage, opening a pack decodes all of it.
void VerifyPack(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) {
  const std::shared_ptr<const Table> pack = OpenTable(opening);
  verdict.records = pack->rows();
  NoteDamage(pack->damage(), verdict);
  progress.Advance(verdict.bytes);
}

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
  Survey survey;
  ForEachFile(sizes, Opening({}, options).threads(), is_compressed, verify,
              [&](uint64_t /*i*/, const FileVerdict& part) {
                add(part);
                survey.Append(part.survey);
              });

  Verdict together;
  if (all.faults.empty())
    NoteFault(together, [&] { VerifyTogether(found, options, survey, together); });
  for (const std::string& gap : found.gaps) together.faults.emplace_back(Location(), gap);
  add(together);
  return all;
}

}  // namespace headrace
