#include "index/index_writer.h"

#include <deque>
#include <numeric>

#include "base/pipeline.h"
#include "base/progress.h"
#include "base/row_steps.h"
#include "index/cross_checks.h"
#include "index/intact_records.h"
#include "index/surveyed_records.h"
#include "io/read_plan.h"
#include "pack/reader.h"
#include "pack/writer.h"

namespace headrace {
namespace {

// Reading one must take far longer than waking the thread that reads the next.
constexpr BlockLimits kBlock{.records = 1 << 14, .bytes = 1536 << 10};
constexpr size_t kGroupRows = 1 << 18;
constexpr size_t kGroupSeekBytes = 4 << 20;

using Points = std::shared_ptr<std::vector<SeekPoint>>;
using NextBlock = std::function<std::shared_ptr<RecordBlock>()>;

SeekPointSink CollectIn(const Points& points) {
  return [points](SeekPoint point) { points->push_back(std::move(point)); };
}

// One thread at a time finds the records, and all check and survey.
TaskSource<SurveyedRecords> SurveyInOrder(const RecordFile& file, NextBlock next, Points points) {
  return [next = std::move(next), points = std::move(points), &file]() -> Task<SurveyedRecords> {
    std::shared_ptr<RecordBlock> block = next();
    if (!block) return {};
    return [block, &file, found = std::exchange(*points, {})] {
      SurveyedRecords records;
      records.Add(file, *block);
      records.points = found;
      return records;
    };
  };
}

TaskSource<SurveyedRecords> WalkInOrder(const RecordFile& file, unsigned threads) {
  const auto points = std::make_shared<Points::element_type>();
  const auto blocks =
      std::make_shared<BlockReader>(std::span(&file, 1), 2 * threads + 1, CollectIn(points));
  return SurveyInOrder(file, [blocks] { return blocks->Next(kBlock); }, points);
}

TaskSource<SurveyedRecords> WalkPastDamage(const RecordFile& file,
                                           const std::optional<Sidecar>& sidecar,
                                           std::vector<Damage>& damage) {
  const auto points = std::make_shared<Points::element_type>();
  const auto salvager =
      std::make_shared<RecordSalvager>(SalvagerFor(file, sidecar, CollectIn(points), damage));
  auto next = [salvager, &damage, has_more = true]() mutable {
    const auto block = has_more ? std::make_shared<RecordBlock>() : nullptr;
    if (block) has_more = salvager->Fill(kBlock, *block, damage);
    return block;
  };
  return SurveyInOrder(file, std::move(next), points);
}

class IndexWriter {
 public:
  IndexWriter(const RecordFile& file, const IndexJob& job, Sink& sink)
      : file_(file),
        job_(job),
        schema_(MakeSchema(file)),
        writer_(sink, *schema_),
        group_(EmptyBatch(schema_)) {}

  [[nodiscard]] const FileIndex::Notes& notes() const { return notes_; }

  void AddAll(TaskSource<SurveyedRecords> blocks) {
    Pipeline<SurveyedRecords> pipeline = InParallel(std::move(blocks), job_.threads);
    while (std::optional<SurveyedRecords> block = pipeline.Next()) Add(std::move(*block));
  }

  // A store serves one long read sooner than it does many.
  void AddWhole() {
    if (file_.is_compressed() || file_.extent || IsRemote(*file_.source) ||
        file_.source->size() == 0)
      return AddAll(WalkInOrder(file_, job_.threads));
    SurveyByRanges(file_, job_.threads, [&](SurveyedRecords records) { Add(std::move(records)); });
  }

  // Follows the last record of the file.
  void EndFile(std::vector<Damage> damage) {
    if (!file_.extent) notes_.survey.images.EndFile();
    notes_.damage = std::move(damage);
  }

  // Adds the finished index of a file with the same framing and compression.
  void AddIndex(FileIndex index) {
    notes_.survey.Append(index.notes.survey);
    notes_.content.Append(index.notes.content);
    std::ranges::move(index.notes.damage, std::back_inserter(notes_.damage));
    const PackSet entries({std::move(index.pack)}, *schema_);
    PackCursor cursor(entries);
    for (RowSteps steps({0, entries.rows()}); steps.Next();) {
      cursor.Read(steps.rows(), group_.columns);
      CountRows(steps.rows().size());
    }
  }

  void Finish(PackMetadata metadata) {
    if (group_.num_rows > 0) WriteGroup();
    Buffer notes;
    notes_.AppendTo(file_, notes);
    metadata["notes"] = AsText(notes.bytes());
    writer_.Finish(std::move(metadata));
  }

 private:
  void Add(SurveyedRecords next) {
    if (!file_.is_compressed() || file_.extent) {
      job_.progress.Advance(std::accumulate(next.sizes.begin(), next.sizes.end(), uint64_t{0}));
    } else if (!next.points.empty()) {
      const uint64_t offset = next.points.back().offset;
      job_.progress.Advance(offset - std::exchange(compressed_offset_, offset));
    }
    notes_.survey.Append(next.survey);
    std::ranges::move(next.points, std::back_inserter(points_));
    for (const uint64_t offset : next.offsets) {
      notes_.offsets.Add(offset);
      if (file_.is_compressed()) AddSeekPoint(offset);
    }
    for (const uint32_t check : next.checks) notes_.content.Add(check);
    group_.columns[FileIndex::kOffset]->values.Append(std::as_bytes(std::span(next.offsets)));
    group_.columns[FileIndex::kSize]->values.Append(std::as_bytes(std::span(next.sizes)));
    group_.columns[FileIndex::kCheck]->values.Append(std::as_bytes(std::span(next.checks)));
    CountRows(next.offsets.size());
  }

  void CountRows(uint64_t added) {
    group_.num_rows += added;
    if (group_.num_rows >= kGroupRows || group_.columns.back()->values.size() >= kGroupSeekBytes)
      WriteGroup();
  }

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
    writer_.Write(EncodedGroup(group_, {}, /*may_have_tails=*/false));
    group_ = EmptyBatch(schema_);
  }

  const RecordFile& file_;
  const IndexJob& job_;
  std::shared_ptr<const Schema> schema_;
  PackWriter writer_;
  Batch group_;
  FileIndex::Notes notes_;
  std::deque<SeekPoint> points_;
  uint64_t rows_since_point_ = 0;
  uint64_t compressed_offset_ = 0;
};

}  // namespace

void WriteIndex(const RecordFile& file, const IndexJob& job, const std::function<Sink&()>& start) {
  std::vector<Damage> damage;
  const std::optional<Sidecar> sidecar =
      file.extent ? std::nullopt : Sidecar::FindSound(*file.source, file.framing->name, damage);
  if (!file.skip_damage) damage.clear();  // such a pass is made to replace a damaged sidecar
  std::optional<IndexWriter> writer;
  try {
    writer.emplace(file, job, start()).AddWhole();
    CrossCheck(file, sidecar, writer->notes());
  } catch (const DataError& error) {
    if (!file.skip_damage) throw;
    writer.emplace(file, job, start()).AddAll(WalkPastDamage(file, sidecar, damage));
    if (damage.empty()) damage.push_back(file.MismatchAsDamage(error));
    std::ranges::stable_sort(damage, {}, &Damage::offset);
  }
  writer->EndFile(std::move(damage));
  writer->Finish(job.label);
}

void WriteJoinedIndex(Bundle files, const IndexJob& job,
                      const std::function<FileIndex(const RecordFile&)>& index_of, Sink& sink) {
  IndexWriter writer(files[0], job, sink);
  Buffer members;
  const auto index_file = [&](uint64_t i) { return index_of(files[i]); };
  auto indexes = InParallel(NumberedTasks(files.size(), index_file), job.threads);
  while (std::optional<FileIndex> index = indexes.Next()) {
    AppendVarint(index->pack.rows, members);
    AppendVarint(index->notes.damage.size(), members);
    writer.AddIndex(std::move(*index));
  }
  PackMetadata metadata = job.label;
  metadata.emplace(FileIndex::kMembersKey, AsText(members.bytes()));
  writer.Finish(std::move(metadata));
}

}  // namespace headrace
