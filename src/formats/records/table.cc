// What a RecordTable holds, and reading it through the index. table_stream.cc reads it without
// one, and splits.cc cuts it into pieces.
#include "formats/records/table.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "io/paths.h"
#include "records/detect_compression.h"
#include "records/recordio.h"
#include "records/tfrecord.h"
#include "records/webdataset.h"

namespace headrace {
namespace {

// InsightFace keeps this file beside its records.
std::filesystem::path FaceSetMarker(const Opening& opening) {
  return opening.files[0]->path().parent_path() / "property";
}

class RecordTableReader final : public TableReader {
 public:
  RecordTableReader(const RecordSet& records, const PayloadReading& how)
      : how_(how), cursor_(records), parser_(how.MakeParser()) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    Seek(rows);
    for (bool is_first = true; const RecordBlock* block = cursor_.Next(); is_first = false) {
      ParseBlock(*parser_, *block, {0, block->records.size()}, columns);
      if (is_first) MakeRoomForRest(*block, columns);
    }
  }

  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    Seek(rows);
    const uint64_t expansion = Expansion(*how_.schema);
    for (const uint32_t size : cursor_.sizes()) *sizes++ = size * expansion;
  }

  Location Locate(uint64_t row) override { return cursor_.Locate(RecordOf(row)); }

 private:
  // Estimates the columns' sizes from the first block. Growing step by step would copy a list's
  // values twice over.
  void MakeRoomForRest(const RecordBlock& first, std::span<const std::shared_ptr<Column>> columns) {
    constexpr double kMargin = 1.05;
    const std::span<const uint32_t> sizes = cursor_.sizes();
    if (sizes.size() == first.records.size()) return;
    const uint64_t total = std::accumulate(sizes.begin(), sizes.end(), uint64_t{0});
    const double scale =
        kMargin * static_cast<double>(total) / static_cast<double>(first.bytes.size());
    for (const auto& column : columns) {
      if (column->offsets.empty() || column->rows != first.records.size()) continue;
      const uint64_t parsed = std::min(column->values.size(), kMostExpansion * first.bytes.size());
      column->values.Reserve(static_cast<size_t>(scale * static_cast<double>(parsed)));
    }
  }

  [[nodiscard]] uint64_t RecordOf(uint64_t row) const {
    for (const Range run : how_.skipped.records) row += row >= run.begin ? run.size() : 0;
    return row;
  }

  void Seek(std::span<const uint64_t> rows) {
    if (how_.skipped.records.empty()) return cursor_.Seek(rows);
    records_.clear();
    for (const uint64_t row : rows) records_.push_back(RecordOf(row));
    cursor_.Seek(records_);
  }

  const PayloadReading& how_;
  RecordCursor cursor_;
  std::unique_ptr<PayloadParser> parser_;
  std::vector<uint64_t> records_;
};

}  // namespace

void RecordState::AppendTo(Buffer& out) const {
  AppendVarint(extents.size(), out);
  for (const Extent& extent : extents) extent.AppendTo(out);
  out.AppendValue(is_face_set);
  out.AppendValue(keeps_payloads);
}

RecordState RecordState::Read(ByteCursor& in) {
  RecordState state;
  for (size_t left = in.Count("the extent count"); left > 0; --left)
    state.extents.push_back(Extent::Read(in));
  state.is_face_set = in.VarintUpTo(1, "a flag") == 1;
  state.keeps_payloads = in.VarintUpTo(1, "a flag") == 1;
  return state;
}

RecordFile RecordFileOf(const Opening& opening, size_t i) {
  const std::array framings = {&tfrecord::kFraming, &recordio::kFraming, &webdataset::kFraming};
  const auto* framing = std::ranges::find(framings, opening.options.format, &Framing::name);
  RecordFile file{opening.files[i], framing != framings.end() ? *framing : framings[0]};
  file.compression = DetectCompression(file.source, file.framing->compressions);
  file.skip_damage = opening.options.skip_damage;
  if (!opening.manifest.records.empty()) file.declared_records = opening.manifest.records[i];
  return file;
}

std::shared_ptr<const RecordTable> RecordTable::Open(Opening opening, RecordState state) {
  const bool is_split = !state.extents.empty();
  if (opening.files.empty() || (is_split && state.extents.size() != opening.files.size()))
    ThrowUnfitParts();
  std::vector<RecordFile> files;
  files.reserve(opening.files.size());
  for (size_t i = 0; i < opening.files.size(); ++i) {
    files.push_back(RecordFileOf(opening, i));
    if (is_split) files.back().extent = std::make_shared<Extent>(state.extents[i]);
  }
  if (files[0].framing->contents == Contents::kExamplesOrImages && !is_split)
    state.is_face_set = PathExists(FaceSetMarker(opening));
  auto set = std::make_shared<RecordSet>(std::move(files), opening.threads());
  return std::make_shared<RecordTable>(std::move(opening), std::move(state), std::move(set));
}

RecordTable::RecordTable(Opening opening, RecordState state, std::shared_ptr<const RecordSet> set)
    : FileTable(std::move(opening)),
      state_(std::move(state)),
      set_(std::move(set)),
      payloads_(this->opening(), set_->framing().contents, state_.is_face_set) {}

TablePtr RecordTable::Reopen(Opening opening) const {
  return Open(std::move(opening), {state_.extents, state_.is_face_set});
}

std::vector<std::filesystem::path> RecordTable::InputFiles() const {
  std::vector<std::filesystem::path> paths = FileTable::InputFiles();
  for (const RecordFile& file : set_->files()) {
    if (file.has_mxnet_index()) paths.push_back(IdxPath(file.source->path()));
  }
  if (state_.is_face_set) paths.push_back(FaceSetMarker(opening()));
  return paths;
}

RecordLocator RecordTable::IndexLocator() const {
  return [this](uint64_t record) { return RecordCursor(*set_).Locate(record); };
}

const PayloadReading& RecordTable::reading() const {
  return reading_.Get([&] {
    if (payloads_.is_given()) {
      const Survey head = payloads_.is_kind_given() ? Survey() : SurveyHead();
      // Only the whole file says which records are rows. A split was cut from those alone.
      if (payloads_.KindFor(head).non_rows == nullptr || !state_.extents.empty())
        return payloads_.ReadingFor(head, IndexLocator());
    }
    return payloads_.ReadingFor(set_->index().survey, IndexLocator());
  });
}

uint64_t RecordTable::rows() const {
  uint64_t rows = 0;
  for (const Extent& extent : state_.extents) rows += extent.records.size();
  if (!state_.extents.empty()) return rows;
  const RecordIndex& index = set_->index();
  rows = index.rows.total();
  if (!index.survey.images.is_face_set()) return rows;
  for (const Range run : reading().skipped.records) rows -= run.size();
  return rows;
}

std::vector<Damage> RecordTable::damage() const {
  return opening().options.skip_damage ? set_->index().damage : std::vector<Damage>();
}

std::vector<std::string> RecordTable::warnings() const {
  std::vector<std::string> warnings = opening().warnings;
  if (const PayloadReading* how = reading_.peek(); how != nullptr && !how->warning.empty())
    warnings.push_back(how->warning);
  return warnings;
}

DatasetInfo RecordTable::Describe() const {
  const Survey& survey = set_->index().survey;
  DatasetInfo info{opening().options.format,
                   std::string(reading().kind->name),
                   opening().files.size(),
                   opening().bytes(),
                   rows(),
                   Opening::Summaries(payloads_.ColumnsFor(survey, IndexLocator()), *schema())};
  for (const RecordFile& file : set_->files()) {
    if (file.is_compressed()) info.compression = CompressionName(file.compression);
  }
  for (const std::string& note : {reading().warning, reading().skipped.note}) {
    if (!note.empty()) info.notes.push_back(note);
  }
  return info;
}

std::unique_ptr<TableReader> RecordTable::NewReader(uint64_t /*epoch*/) const {
  return std::make_unique<RecordTableReader>(*set_, reading());
}

uint64_t RecordTable::RunRows() const {
  constexpr uint64_t kRunBytes = 2 << 20;  // four times the distance between seek points
  if (!set_->has_compressed_files()) return 1;
  const Survey& survey = set_->index().survey;
  return 1 + kRunBytes / (survey.bytes / (survey.records + 1) + 16);
}

TablePtr RecordTable::Payloads() const {
  if (!takes_all() || set_->framing().contents == Contents::kSamples) return nullptr;
  Opening raw = opening();
  raw.options.payload = "raw";
  return std::make_shared<RecordTable>(std::move(raw), state_, set_);
}

}  // namespace headrace
