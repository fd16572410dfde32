#include "dataset/repair.h"

#include <unordered_map>

#include "base/progress.h"
#include "base/text.h"
#include "dataset/cross_checks.h"
#include "dataset/formats.h"
#include "dataset/record_table.h"
#include "dataset/side_indexes.h"
#include "headrace/record_writer.h"
#include "io/paths.h"
#include "records/mxnet_index.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

using Keys = std::unordered_map<uint64_t, std::string>;  // by offset

// Calls `visit` once the cursor has sought each run of rows.
void SeekAll(RecordCursor& cursor, uint64_t rows, const std::function<void()>& visit) {
  constexpr uint64_t kStep = 1024;
  for (uint64_t first = 0; first < rows; first += kStep) {
    CheckInterrupt();
    const std::vector<uint64_t> run = RowsOf({first, std::min(first + kStep, rows)});
    cursor.Seek(run);
    visit();
  }
}

// Throws DataError unless each intact record has one.
Keys ReadKeys(const RecordSet& records, const Source& index) {
  Keys keys;
  ReadMxnetIndex(index, [&](std::string_view key, uint64_t offset) { keys.emplace(offset, key); });
  RecordCursor cursor(records);
  SeekAll(cursor, records.index().rows.total(), [&] {
    for (const uint64_t offset : cursor.offsets()) {
      if (!keys.contains(offset))
        throw DataError({index.name()}, fmt::format("no key has the offset {}", offset));
    }
  });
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
  SeekAll(cursor, rows, [&] {
    while (const RecordBlock* block = cursor.Next()) {
      for (size_t i = 0; i < block->records.size(); ++i) {
        WriteMxnetIndexLine(keys.at(block->records[i].offset), writer.offset(), index);
        writer.WriteRecord(block->payloads[i]);
      }
      progress.Advance(block->records.size());
    }
  });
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
  const RecordFile& file = table.records().files()[0];
  if (!file.framing->has_checksums && !file.HasSidecar())
    warnings.emplace_back("with no checksums and no sidecar, damage inside a record goes unseen");
  try {
    table.CheckPayloads(table.records().index().survey);
  } catch (const DataError& error) {
    warnings.push_back(fmt::format("{}; that record is copied as it is", error.what()));
  }
}

void WriteRecords(const RecordTable& table, const fs::path& destination, Repaired& repaired) {
  const RecordFile& file = table.records().files()[0];
  std::optional<Keys> keys;
  try {
    if (const auto index = FindMxnetIndex(file)) keys = ReadKeys(table.records(), *index);
  } catch (const DataError& error) {
    repaired.warnings.push_back(fmt::format("{}; so the records have new keys", error.what()));
  }
  if (keys) return WriteWithKeys(table, *keys, destination);
  Convert(Dataset(table.shared_from_this()), destination,
          {.format = std::string(file.framing->name),
           .compression = CompressionFor(file, destination)});
}

}  // namespace

Repaired Repair(const fs::path& path, const fs::path& destination, OpenOptions options) {
  options.skip_damage = true;
  Opening opening(Discover({path}, options.split), options);
  if (opening.files.size() != 1) throw UsageError("repair takes one file at a time");
  std::shared_ptr<const Table> table = OpenTable(std::move(opening));
  const std::string format = table->opening().options.format;
  if (const Format* named = FormatByName(destination); named != nullptr && named->name != format) {
    throw UsageError(fmt::format(
        "repair keeps the format, which is {}; for another, use `convert --on-damage skip`",
        format));
  }
  const std::shared_ptr<const Table> parsed = table;
  if (const std::shared_ptr<const Table> payloads = table->Payloads()) table = payloads;
  const auto* records = dynamic_cast<const RecordTable*>(table.get());
  if (records == nullptr && format != "pack") {
    throw UsageError("only TFRecord files, RecordIO files and packs can be repaired, not " +
                     format);
  }
  FormatToWrite(destination, {.format = format});
  // What the cache knows may be older than the damage.
  if (records != nullptr) FileIndex::RemoveFromCache(records->records().files()[0]);

  Repaired repaired{table->rows(), table->damage()};
  if (repaired.records == 0 && !repaired.damage.empty()) {
    throw DataError({path}, fmt::format("as {}, it has nothing that is intact: {}", format,
                                        repaired.damage[0].problem));
  }
  if (records != nullptr) {
    WarnOfPayloads(static_cast<const RecordTable&>(*parsed), repaired.warnings);
    WriteRecords(*records, destination, repaired);
  } else {
    Convert(Dataset(table), destination, {.format = format});
  }
  return repaired;
}

}  // namespace headrace
