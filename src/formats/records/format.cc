#include "formats/records/format.h"

#include "base/text.h"
#include "formats/records/damage.h"
#include "formats/records/side_indexes.h"
#include "formats/records/split_jobs.h"
#include "formats/records/table.h"
#include "formats/records/webdataset_writer.h"
#include "headrace/record_writer.h"
#include "io/paths.h"
#include "open/foreign.h"
#include "payload/example_rows.h"
#include "records/recordio.h"
#include "records/tar.h"
#include "records/tfrecord.h"
#include "records/webdataset.h"
#include "table/batches.h"

namespace headrace {
namespace {

constexpr uint64_t kPayloadBatchBytes = 2 << 20;

// Returns a batch whose one column is `serialize(row)` for each row.
template <class Serialize>
Batch PayloadBatch(size_t rows, Serialize serialize) {
  Batch payloads{nullptr, {std::make_shared<Column>(Feature{DType::kBytes})}, rows};
  ColumnBuilder builder(*payloads.columns[0]);
  for (size_t row = 0; row < rows; ++row) builder.AppendOneString(AsText(serialize(row)));
  return payloads;
}

// Calls `write` with the payload of each row. `as_images` allows image records, not just Examples.
void ForEachPayload(const Table& table, bool as_images,
                    const std::function<void(ByteSpan)>& write) {
  const TablePtr unparsed = table.records().Payloads();
  TaskSource<Batch> batches = ReadInOrder(unparsed ? *unparsed : table, kPayloadBatchBytes);
  // A lone `record` column holds payloads too: such as a pack made from records left unparsed.
  const bool are_payloads =
      unparsed || *table.schema() == Schema{{std::string(kRawColumn), {DType::kBytes}}};
  as_images = as_images && !are_payloads && HoldsImages(*table.schema());
  if (!are_payloads && !as_images) {
    batches = Then(std::move(batches), [](const Batch& rows) {
      return PayloadBatch(rows.num_rows, ExampleRows(rows));
    });
  }
  Pipeline<Batch> pipeline = InParallel(std::move(batches), WritingThreads(table));
  Buffer image;
  uint64_t number = 0;
  while (const std::optional<Batch> batch = pipeline.Next()) {
    for (size_t row = 0; row < batch->num_rows; ++row, ++number) {
      image.Clear();
      try {
        if (as_images) AppendImageRow(*batch, row, number, image);
      } catch (const DataError& error) {
        throw error.Within({.record = number});
      }
      write(as_images ? image.bytes() : AsBytes(batch->columns[0]->String(row)));
    }
  }
}

TablePtr OpenRecords(Opening opening) { return RecordTable::Open(std::move(opening)); }

TablePtr RestoreRecords(Opening opening, ByteCursor& state) {
  return RecordTable::Open(std::move(opening), RecordState::Read(state));
}

std::optional<DataError> DiagnoseTfRecord(const FileSource& file, ByteSpan head,
                                          Compression compression) {
  const bool is_short = head.size() < tfrecord::kHeaderSize;
  if (compression == Compression::kNone) {
    return DataError({file.name(), 0, 0},
                     is_short ? "the file is cut short: it has only " + Counted(head.size(), "byte")
                              : "no format matches: as a TFRecord, its first length CRC is wrong; "
                                "the file is damaged or of another kind");
  }
  if (is_short) return std::nullopt;  // the stream is damaged or cut, and reading it says which
  const auto found = [&](std::string_view what) {
    return DataError({file.name(), 0}, fmt::format("expected TFRecords in this {} data, found {}",
                                                   CompressionName(compression), what));
  };
  if (const std::string_view foreign = DescribeForeignFile(head); !foreign.empty())
    throw found(foreign);
  return found("a first length CRC that is wrong");
}

bool IsTfRecord(const FileSource& /*file*/, ByteSpan head) {
  return tfrecord::StartsWithHeader(head);
}

void WriteTfRecord(const Table& table, const std::filesystem::path& path,
                   const ConvertOptions& options, Outputs& outputs) {
  RecordWriter writer(outputs.Add(path), {.compression = {options.compression}});
  ForEachPayload(table, false, [&](ByteSpan payload) { writer.WriteRecord(payload); });
  writer.Close();
}

bool IsRecordIo(const FileSource& /*file*/, ByteSpan head) {
  return recordio::StartsWithMagic(head);
}

void WriteRecordIo(const Table& table, const std::filesystem::path& path,
                   const ConvertOptions& /*options*/, Outputs& outputs) {
  CheckIdxIsFree(path, ".bin");
  RecordWriter writer(outputs.Add(path), {.format = "recordio"});
  MxnetIndexWriter index(outputs.Add(IdxPath(path)));
  ForEachPayload(table, true, [&](ByteSpan payload) {
    index.Add(payload, writer.offset());
    writer.WriteRecord(payload);
  });
  index.Finish();
  writer.Close();
}

bool IsWebDataset(const FileSource& file, ByteSpan head) {
  return tar::StartsWithHeader(head) ||
         (kWebDatasetFormat.Names(file.path()) && webdataset::StartsWithEmptyArchive(head));
}

std::optional<DataError> DiagnoseWebDataset(const FileSource& file, ByteSpan head,
                                            Compression /*compression*/) {
  if (head.size() < tar::kBlockSize) return std::nullopt;  // reading it says that it is cut short
  return DataError({file.name(), 0, 0},
                   "no format matches: as a tar archive, its first header's checksum is wrong; the "
                   "file is damaged or of another kind");
}

}  // namespace

const Format kTfRecordFormat = {.name = "tfrecord",
                                .extensions = {".tfrecord", ".tfrecords", ".tfrec"},
                                .is_default = true,
                                .compressions = Compressions::kAny,
                                .writes_examples = true,
                                .recognizes = IsTfRecord,
                                .diagnose = DiagnoseTfRecord,
                                .open = OpenRecords,
                                .restore = RestoreRecords,
                                .write = WriteTfRecord,
                                .verify = VerifyRecords,
                                .verify_together = VerifyRecordsTogether,
                                .salvage = SalvageRecords,
                                .index = IndexRecords,
                                .split_jobs = &kRecordSplitJobs};

const Format kRecordIoFormat = {.name = "recordio",
                                .extensions = {".rec"},
                                .writes_examples = true,
                                .recognizes = IsRecordIo,
                                .open = OpenRecords,
                                .restore = RestoreRecords,
                                .write = WriteRecordIo,
                                .verify = VerifyRecords,
                                .verify_together = VerifyRecordsTogether,
                                .salvage = SalvageRecords,
                                .index = IndexRecords,
                                .split_jobs = &kRecordSplitJobs};

const Format kWebDatasetFormat = {.name = "webdataset",
                                  .extensions = {".tar", ".tgz"},
                                  .compressions = Compressions::kGzip,
                                  .recognizes = IsWebDataset,
                                  .diagnose = DiagnoseWebDataset,
                                  .open = OpenRecords,
                                  .restore = RestoreRecords,
                                  .write = WriteWebDataset,
                                  .verify = VerifyRecords,
                                  .salvage = SalvageRecords,
                                  .index = IndexRecords,
                                  .split_jobs = &kRecordSplitJobs};

}  // namespace headrace
