#include "dataset/index_writer.h"

#include <deque>

#include "base/pipeline.h"
#include "dataset/file_index.h"
#include "headrace/recordio.h"
#include "pack/writer.h"
#include "records/recordio.h"

namespace headrace {
namespace {

constexpr BlockLimits kBlock{.records = 1 << 14, .bytes = 384 << 10};
constexpr size_t kGroupRows = 1 << 18;
constexpr size_t kGroupSeekBytes = 4 << 20;

struct SurveyedBlock {
  std::shared_ptr<RecordBlock> block;
  Survey survey;
  std::vector<SeekPoint> points{};
};

// One thread at a time walks the headers, and all check and survey.
TaskSource<SurveyedBlock> WalkInOrder(const RecordFile& file, unsigned threads) {
  const auto points = std::make_shared<std::vector<SeekPoint>>();
  const auto blocks = std::make_shared<BlockReader>(
      std::span(&file, 1), 2 * threads + 1,
      [points](SeekPoint point) { points->push_back(std::move(point)); });
  return [blocks, points, &file]() -> Task<SurveyedBlock> {
    std::shared_ptr<RecordBlock> block = blocks->Next(kBlock);
    if (!block) return {};
    return [block, &file, found = std::exchange(*points, {})] {
      block->Unwrap(*file.framing, file.skip_damage);
      return SurveyedBlock{block, Survey(block->payloads, file.is_recordio()), found};
    };
  };
}

// RecordIO can be entered anywhere, so each thread reads a byte range of its own.
TaskSource<SurveyedBlock> WalkByRanges(const RecordFile& file, unsigned threads) {
  const auto blocks = std::make_shared<Pool<RecordBlock>>(
      2 * threads + 1, [] { return std::make_unique<RecordBlock>(); });
  const uint64_t parts = CeilDiv(file.source->size(), 4 * kBlock.bytes);
  return NumberedTasks(parts, [blocks, parts, &file](uint64_t part) {
    const Source& source = *file.source;
    const auto start_of = [&](uint64_t i) {
      return i == 0 ? 0
                    : recordio::FindRecord(source, recordio::NominalStart(source.size(), i, parts));
    };
    const Range range{start_of(part), start_of(part + 1)};
    const std::shared_ptr<RecordBlock> block = blocks->Lease();
    block->Clear();
    source.Read(range.begin, {block->bytes.Extend(range.size()), range.size()});
    RecordIOChunkReader reader(block->bytes.bytes());
    ByteSpan payload;
    for (size_t at = 0; reader.NextRecord(&payload); at = reader.position()) {
      block->records.push_back({&file.name(), 0, range.begin + at, reader.position() - at});
    }
    block->Unwrap(*file.framing);
    return SurveyedBlock{block, Survey(block->payloads, true)};
  });
}

class IndexWriter {
 public:
  IndexWriter(const RecordFile& file, Sink& sink)
      : file_(file),
        schema_(MakeSchema(file)),
        writer_(sink, *schema_),
        group_(EmptyBatch(schema_)) {}

  void Add(SurveyedBlock next) {
    notes_.survey.Append(next.survey);
    std::ranges::move(next.points, std::back_inserter(points_));
    RecordBlock& block = *next.block;
    std::ranges::sort(block.damage, {}, &Damage::offset);
    std::ranges::move(block.damage, std::back_inserter(notes_.damage));
    for (const RecordBlock::Record& record : block.records) {
      group_.columns[FileIndex::kOffset]->values.AppendValue(record.offset);
      group_.columns[FileIndex::kSize]->values.AppendValue(static_cast<uint32_t>(record.size));
      notes_.offset_sum += FileIndex::HashOffset(record.offset);
      if (file_.is_compressed()) AddSeekPoint(record.offset);
    }
    group_.columns[FileIndex::kCheck]->values.Append(std::as_bytes(std::span(block.checks)));
    for (const uint32_t check : block.checks) notes_.content.Add(check);
    group_.num_rows += block.records.size();
    if (group_.num_rows >= kGroupRows || group_.columns.back()->values.size() >= kGroupSeekBytes)
      WriteGroup();
  }

  void Finish(const std::string& key) {
    if (group_.num_rows > 0) WriteGroup();
    if (!file_.extent) notes_.survey.images.EndFile();
    Buffer notes;
    notes_.AppendTo(notes);
    writer_.Finish({{"key", key}, {"notes", std::string(AsText(notes.bytes()))}});
  }

 private:
  static std::shared_ptr<const Schema> MakeSchema(const RecordFile& file) {
    Schema schema = *FileIndex::schema();
    if (file.is_compressed())
      std::ranges::copy(*FileIndex::seek_schema(), std::back_inserter(schema));
    return std::make_shared<const Schema>(std::move(schema));
  }

  void AddSeekPoint(uint64_t offset) {
    Buffer point;
    for (; !points_.empty() && points_.front().position <= offset; points_.pop_front()) {
      point.Clear();
      points_.front().AppendTo(point);
    }
    rows_since_point_ = point.empty() ? rows_since_point_ + 1 : 0;
    group_.columns[FileIndex::schema()->size()]->values.AppendValue(rows_since_point_);
    ColumnBuilder(*group_.columns.back()).AppendOneString(AsText(point.bytes()));
  }

  void WriteGroup() {
    for (const auto& column : group_.columns) column->rows = group_.num_rows;
    writer_.Write(EncodedGroup(group_));
    group_ = EmptyBatch(schema_);
  }

  const RecordFile& file_;
  std::shared_ptr<const Schema> schema_;
  PackWriter writer_;
  Batch group_;
  FileIndex::Notes notes_;
  std::deque<SeekPoint> points_;
  uint64_t rows_since_point_ = 0;
};

}  // namespace

void WriteIndex(const RecordFile& file, unsigned threads, const std::string& key,
                const std::function<Sink&()>& start) {
  const auto write = [&](TaskSource<SurveyedBlock> blocks) {
    IndexWriter writer(file, start());
    Pipeline<SurveyedBlock> pipeline = InParallel(std::move(blocks), threads);
    while (std::optional<SurveyedBlock> block = pipeline.Next()) writer.Add(std::move(*block));
    writer.Finish(key);
  };
  try {
    if (file.is_recordio() && !file.extent && threads > 1)
      return write(WalkByRanges(file, threads));
  } catch (const DataError&) {  // NOLINT(bugprone-empty-catch)
    // Only a walk from the start can number the damaged record, or skip it, or read a file whose
    // writer did not cut payloads at the magic word.
  }
  write(WalkInOrder(file, threads));
}

}  // namespace headrace
