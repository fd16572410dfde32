#include "dataset/record_formats.h"

#include "dataset/batches.h"
#include "dataset/record_table.h"
#include "dataset/side_indexes.h"
#include "headrace/record_writer.h"
#include "io/paths.h"
#include "payload/example_rows.h"
#include "records/detect_compression.h"
#include "records/recordio.h"
#include "records/tfrecord.h"

namespace headrace {
namespace {

constexpr uint64_t kBatchBytes = 2 << 20;

// A batch whose one column is `serialize(row)` for each row.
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
  const std::shared_ptr<const Table> unparsed = table.Payloads();
  TaskSource<Batch> batches = ReadInOrder(unparsed ? *unparsed : table, kBatchBytes);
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

}  // namespace

RecordFile RecordFileOf(const Opening& opening, size_t i) {
  const bool is_recordio = opening.options.format == recordio::kFraming.name;
  RecordFile file{opening.files[i], is_recordio ? &recordio::kFraming : &tfrecord::kFraming};
  if (!is_recordio) file.compression = DetectCompression(file.source);
  file.skip_damage = opening.options.skip_damage;
  if (!opening.extents.empty()) file.extent = opening.extents[i];
  if (!opening.declared_records.empty()) file.declared_records = opening.declared_records[i];
  return file;
}

std::shared_ptr<const RecordTable> OpenRecordTable(Opening opening) {
  std::vector<RecordFile> files;
  for (size_t i = 0; i < opening.files.size(); ++i) files.push_back(RecordFileOf(opening, i));
  if (files[0].is_recordio() && opening.extents.empty())
    opening.is_face_set = PathExists(opening.files[0]->path().parent_path() / "property");
  auto records = std::make_shared<RecordSet>(std::move(files), opening.threads());
  return std::make_shared<RecordTable>(std::move(opening), std::move(records));
}

std::shared_ptr<const Table> OpenRecords(Opening opening) {
  return OpenRecordTable(std::move(opening));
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

}  // namespace headrace
