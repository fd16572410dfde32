#include "dataset/repair.h"

#include <unordered_map>

#include "base/progress.h"
#include "base/text.h"
#include "dataset/cross_checks.h"
#include "dataset/record_formats.h"
#include "dataset/record_table.h"
#include "dataset/row_steps.h"
#include "dataset/side_indexes.h"
#include "headrace/record_writer.h"
#include "io/paths.h"
#include "records/mxnet_index.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

using Keys = std::unordered_map<uint64_t, std::string>;  // by offset

// Throws DataError unless each intact record has one.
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
  const uint64_t rows = table.records().index().rows.total();
  ProgressMeter progress("writing", ProgressUnit::kRows, rows);
  RecordCursor cursor(table.records());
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

// That of the source, unless a name says otherwise or we cannot write it.
std::string CompressionFor(const RecordFile& file, const fs::path& destination) {
  if (HasGzipName(file.name()) || HasGzipName(destination) ||
      file.compression == Compression::kHadoopSnappy)
    return "";
  return std::string(CompressionName(file.compression));
}

// Records are judged by their framing alone, which may not be all that the user hopes for.
void WarnOfPayloads(const RecordTable& table, std::vector<std::string>& warnings) {
  if (!table.records().files()[0].IsGuarded())
    warnings.emplace_back("with no checksums and no sidecar, damage inside a record goes unseen");
  try {
    table.CheckPayloads(table.records().index().survey);
  } catch (const DataError& error) {
    warnings.push_back(fmt::format("{}; that record is copied as it is", error.what()));
  }
}

// Throws DataError if nothing is left.
Repaired WhatIsLeft(const Table& table) {
  Repaired repaired{table.rows(), table.damage()};
  if (repaired.records == 0 && !repaired.damage.empty()) {
    throw DataError({repaired.damage[0].file},
                    fmt::format("as {}, it has nothing that is intact: {}",
                                table.opening().options.format, repaired.damage[0].problem));
  }
  return repaired;
}

}  // namespace

Repaired RepairRecords(const Opening& opening, const fs::path& destination) {
  const std::shared_ptr<const RecordTable> parsed = OpenRecordTable(opening);
  const RecordFile& file = parsed->records().files()[0];
  FileIndex::RemoveFromCache(file);  // which may be older than the damage
  const std::shared_ptr<const Table> payloads = parsed->Payloads();
  const std::shared_ptr<const Table> kept = payloads ? payloads : parsed;
  Repaired repaired = WhatIsLeft(*kept);
  WarnOfPayloads(*parsed, repaired.warnings);
  std::optional<Keys> keys;
  try {
    if (const auto index = FindMxnetIndex(file)) keys = ReadKeys(parsed->records(), *index);
  } catch (const DataError& error) {
    repaired.warnings.push_back(fmt::format("{}; so the records have new keys", error.what()));
  }
  if (keys) {
    WriteWithKeys(*parsed, *keys, destination);
  } else {
    Convert(Dataset(kept), destination,
            {.format = opening.options.format, .compression = CompressionFor(file, destination)});
  }
  return repaired;
}

Repaired RepairPack(const Opening& opening, const fs::path& destination) {
  const Dataset kept(OpenTable(opening));
  Repaired repaired = WhatIsLeft(*kept.table());
  Convert(kept, destination, {.format = opening.options.format});
  return repaired;
}

Repaired Repair(const fs::path& path, const fs::path& destination, OpenOptions options) {
  options.skip_damage = true;
  Opening opening(Discover({path}, options.split), options);
  if (opening.files.size() != 1) throw UsageError("repair takes one file at a time");
  const Format& format = ChooseFormat(opening);
  if (format.repair == nullptr) {
    throw UsageError(fmt::format(
        "only TFRecord files, RecordIO files and packs can be repaired, not {}", format.name));
  }
  if (const Format* named = FormatByName(destination); named != nullptr && named != &format) {
    throw UsageError(fmt::format(
        "repair keeps the format, which is {}; for another, use `convert --on-damage skip`",
        format.name));
  }
  FormatToWrite(destination, {.format = opening.options.format});
  return format.repair(opening, destination);
}

}  // namespace headrace
