#include "formats/records/damage.h"

#include <unordered_map>

#include "base/progress.h"
#include "base/row_steps.h"
#include "base/text.h"
#include "formats/records/table.h"
#include "headrace/record_writer.h"
#include "index/cross_checks.h"
#include "index/index_cache.h"
#include "io/paths.h"
#include "records/mxnet_index.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

using Keys = std::unordered_map<uint64_t, std::string>;  // by offset

// Reads the keys of an .idx. Throws DataError unless each intact record has a key.
Keys ReadKeys(const RecordSet& records, const Source& index) {
  Keys keys;
  ReadMxnetIndex(index, [&](std::string_view key, uint64_t offset) { keys.emplace(offset, key); });
  RecordCursor cursor(records);
  for (RowSteps steps({0, records.index().rows.total()}); steps.Next();) {
    cursor.Seek(steps.rows());
    for (const uint64_t offset : cursor.offsets()) {
      if (!keys.contains(offset))
        throw DataError({index.name()}, fmt::format("no key has the offset {}", offset));
    }
  }
  return keys;
}

// A record's key may be nowhere but in the .idx, so it is carried over.
void WriteWithKeys(const RecordTable& table, const Keys& keys, const fs::path& destination) {
  CheckIdxIsFree(destination, ".bin");
  Outputs outputs(table.InputFiles());
  RecordWriter writer(outputs.Add(destination), {.format = "recordio"});
  Sink& index = outputs.Add(IdxPath(destination));
  const uint64_t rows = table.set().index().rows.total();
  ProgressMeter progress("writing", ProgressUnit::kRows, rows);
  RecordCursor cursor(table.set());
  for (RowSteps steps({0, rows}); steps.Next();) {
    cursor.Seek(steps.rows());
    while (const RecordBlock* block = cursor.Next()) {
      for (size_t i = 0; i < block->records.size(); ++i) {
        WriteMxnetIndexLine(keys.at(block->records[i].offset), writer.offset(), index);
        writer.WriteRecord(block->payloads[i]);
      }
      progress.Advance(block->records.size());
    }
  }
  writer.Close();
  outputs.Commit();
}

// Picks the source's compression, unless a name says otherwise or we cannot write it.
std::string CompressionFor(const RecordFile& file, const fs::path& destination) {
  if (HasGzipName(file.name()) || HasGzipName(destination) ||
      file.compression == Compression::kHadoopSnappy)
    return "";
  return std::string(CompressionName(file.compression));
}

// Records are judged by their framing alone, which may not be all that the user hopes for.
void WarnOfPayloads(const RecordTable& table, std::vector<std::string>& warnings) {
  if (!table.set().files()[0].IsGuarded())
    warnings.emplace_back("with no checksums and no sidecar, damage inside a record goes unseen");
  try {
    table.CheckPayloads(table.set().index().survey);
  } catch (const DataError& error) {
    warnings.push_back(fmt::format("{}; that record is copied as it is", error.what()));
  }
}

}  // namespace

void VerifyRecords(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) {
  const std::shared_ptr<const RecordTable> table = RecordTable::Open(opening);
  RecordFile file = table->set().files()[0];
  FileIndex::Notes found = RenewIndex(file, opening.threads(), progress).notes;
  verdict.records = found.survey.records;
  verdict.unguarded = file.IsGuarded() ? 0 : 1;
  // Nothing has shown that the guess was right.
  if (verdict.records == 0 && opening.detection_error) throw DataError(*opening.detection_error);
  if (file.source->size() == 0 && HasGzipName(file.name()))
    throw DataError({file.name()}, "the file is empty, which no gzip stream is; it is cut short");
  verdict.NoteDamage(found.damage);
  if (found.damage.empty()) {
    file.skip_damage = false;
    verdict.NoteFault([&] { file.CheckCount(verdict.records); });
    // Reading does not look at DALI's index.
    if (const std::filesystem::path dali = DaliIndexPath(file.source->path());
        file.framing->text_index == TextIndex::kDali && !file.is_compressed() && PathExists(dali)) {
      verdict.NoteFault([&] { CheckTextIndex(file, found.offsets, *FileSource::Open(dali)); });
    }
  }
  verdict.NoteFault([&] { table->CheckPayloads(found.survey); });
  verdict.survey = std::move(found.survey);
}

void VerifyRecordsTogether(const Opening& opening, const Survey& survey) {
  if (opening.files.size() > 1) RecordTable::Open(opening)->CheckPayloads(survey);
}

Salvaged SalvageRecords(const Opening& opening, const fs::path& destination) {
  const std::shared_ptr<const RecordTable> parsed = RecordTable::Open(opening);
  const RecordFile& file = parsed->set().files()[0];
  RemoveCachedIndexes(file);  // which may be older than the damage
  const TablePtr payloads = parsed->Payloads();
  Salvaged salvaged{payloads ? payloads : parsed, CompressionFor(file, destination)};
  WarnOfPayloads(*parsed, salvaged.warnings);
  try {
    if (const auto index = FindMxnetIndex(file)) {
      salvaged.write = [parsed, keys = ReadKeys(parsed->set(), *index), destination] {
        WriteWithKeys(*parsed, keys, destination);
      };
    }
  } catch (const DataError& error) {
    salvaged.warnings.push_back(fmt::format("{}; so the records have new keys", error.what()));
  }
  return salvaged;
}

}  // namespace headrace
