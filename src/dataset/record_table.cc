// What a RecordTable holds, and reading it through the index. record_stream.cc reads it without
// one, and record_splits.cc cuts it into pieces.
#include "dataset/record_table.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "dataset/tfds.h"

namespace headrace {
namespace {

// An int64 and an empty string in a list each take a byte or two on disk, and eight in a column.
constexpr uint64_t kMostExpansion = 8;

// The first that is not an Example, among records that begin as Examples.
std::optional<DataError> FindMisfit(const Survey& survey, const RecordLocator& locate) {
  const auto& misfit = survey.examples.misfit(survey.examples.has_lists());
  if (!misfit || !survey.examples.has_features()) return std::nullopt;
  return DataError(locate(misfit->record), misfit->problem);
}

}  // namespace

uint64_t Expansion(const Schema& schema) {
  const auto has_lists = [](const Field& field) { return Layout(field.type).list_levels > 0; };
  return std::ranges::any_of(schema, has_lists) ? kMostExpansion : 1;
}

void ParseBlock(PayloadParser& parser, const RecordBlock& block, Range records,
                std::span<const std::shared_ptr<Column>> columns) {
  try {
    parser.Parse(std::span(block.payloads).subspan(records.begin, records.size()), columns);
  } catch (const DataError& error) {
    throw DataError(block.Locate(records.begin + error.location().record.value_or(0)),
                    error.problem());
  }
}

class RecordTable::Reader final : public TableReader {
 public:
  Reader(const RecordSet& records, const Reading& how)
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

 private:
  // Judges by the first block. Growing step by step would copy a list's values twice over.
  void MakeRoomForRest(const RecordBlock& first, std::span<const std::shared_ptr<Column>> columns) {
    constexpr double kMargin = 1.05;
    const std::span<const uint32_t> sizes = cursor_.sizes();
    if (sizes.size() == first.records.size()) return;
    const uint64_t total = std::accumulate(sizes.begin(), sizes.end(), uint64_t{0});
    const double scale =
        kMargin * static_cast<double>(total) / static_cast<double>(first.bytes.size());
    for (const auto& column : columns) {
      if (column->offsets.empty() || column->rows != first.records.size()) continue;
      const size_t size = column->values.size();
      const uint64_t parsed = std::min(size, kMostExpansion * first.bytes.size());
      column->values.Resize(
          std::max(size, static_cast<size_t>(scale * static_cast<double>(parsed))));
      column->values.Resize(size);
    }
  }

  void Seek(std::span<const uint64_t> rows) {
    if (how_.skipped.records.empty()) return cursor_.Seek(rows);
    records_.assign(rows.begin(), rows.end());
    for (const Range run : how_.skipped.records) {
      for (uint64_t& record : records_) record += record >= run.begin ? run.size() : 0;
    }
    cursor_.Seek(records_);
  }

  const Reading& how_;
  RecordCursor cursor_;
  std::unique_ptr<PayloadParser> parser_;
  std::vector<uint64_t> records_;
};

RecordTable::RecordTable(Opening opening, std::shared_ptr<const RecordSet> records)
    : opening_(std::move(opening)), records_(std::move(records)) {
  if (!opening_.options.payload.empty()) given_kind_ = &FindPayloadKind(opening_.options.payload);
}

bool RecordTable::KnowsSchema() const {
  return opening_.options.schema || opening_.options.payload == "raw";
}

RecordLocator RecordTable::IndexLocator() const {
  return [this](uint64_t record) { return RecordCursor(*records_).Locate(record); };
}

const PayloadKind& RecordTable::KindFor(const Survey& survey) const {
  if (given_kind_ != nullptr) return *given_kind_;
  if (!opening_.declarations.empty()) return FindPayloadKind("example");
  return opening_.options.schema ? DetectPayload(survey, *opening_.options.schema)
                                 : DetectPayload(survey);
}

PayloadHints RecordTable::HintsFor(const Survey& survey) const {
  return {opening_.declarations, opening_.is_face_set || survey.images.is_face_set()};
}

std::vector<ColumnSummary> RecordTable::ColumnsFor(const Survey& survey,
                                                   const RecordLocator& locate) const {
  const PayloadKind& kind = KindFor(survey);
  if (kind.name == "raw" || opening_.declarations.empty())
    return kind.columns(survey, HintsFor(survey), opening_.Filter(), locate);
  const auto all = [](const std::string&) { return true; };
  return ApplyDeclarations(kind.columns(survey, HintsFor(survey), all, locate),
                           opening_.declarations);
}

RecordTable::Reading RecordTable::ReadingFor(const Survey& survey,
                                             const RecordLocator& locate) const {
  Reading how{&KindFor(survey), nullptr, HintsFor(survey)};
  if (how.kind->non_rows != nullptr) how.skipped = how.kind->non_rows(survey);
  if (!how.skipped.warning.empty())
    how.warning = Printable(opening_.files[0]->name()) + ": " + how.skipped.warning;
  if (how.kind->name == "raw" && !KnowsSchema()) {
    if (const std::optional<DataError> misfit = FindMisfit(survey, locate))
      how.warning = fmt::format("the records are read as raw bytes because of {}", misfit->what());
  }
  Schema stored;
  try {
    stored = SchemaOf(ColumnsFor(survey, locate));
  } catch (const Error&) {
    if (!opening_.options.schema) throw;  // which needs these only to check its spelling
  }
  try {
    how.schema = std::make_shared<const Schema>(opening_.Choose(stored));
  } catch (const KeyError& error) {
    throw how.warning.empty() ? error : KeyError(fmt::format("{}; {}", error.what(), how.warning));
  }
  return how;
}

void RecordTable::CheckPayloads(const Survey& survey) const {
  if (given_kind_ == nullptr && KindFor(survey).name == "raw") {
    if (const std::optional<DataError> misfit = FindMisfit(survey, IndexLocator()))
      throw DataError(*misfit);
  }
  (void)ColumnsFor(survey, IndexLocator());
}

const RecordTable::Reading& RecordTable::reading() const {
  return reading_.Get([&] {
    if (KnowsSchema()) {
      const Survey head = given_kind_ != nullptr ? Survey() : SurveyHead();
      // Only the whole file says which records are rows. A split was cut from those alone.
      if (KindFor(head).non_rows == nullptr || !opening_.extents.empty())
        return ReadingFor(head, IndexLocator());
    }
    return ReadingFor(records_->index().survey, IndexLocator());
  });
}

uint64_t RecordTable::rows() const {
  uint64_t rows = 0;
  for (const Extent& extent : opening_.extents) rows += extent.records.size();
  if (!opening_.extents.empty()) return rows;
  const RecordIndex& index = records_->index();
  rows = index.rows.total();
  if (!index.survey.images.is_face_set()) return rows;
  for (const Range run : reading().skipped.records) rows -= run.size();
  return rows;
}

std::vector<Damage> RecordTable::damage() const {
  return opening_.options.skip_damage ? records_->index().damage : std::vector<Damage>();
}

std::vector<std::string> RecordTable::warnings() const {
  std::vector<std::string> warnings = opening_.warnings;
  if (const Reading* how = reading_.peek(); how != nullptr && !how->warning.empty())
    warnings.push_back(how->warning);
  return warnings;
}

DatasetInfo RecordTable::Describe() const {
  const Survey& survey = records_->index().survey;
  DatasetInfo info{opening_.options.format,
                   std::string(reading().kind->name),
                   opening_.files.size(),
                   opening_.bytes(),
                   rows(),
                   Opening::Summaries(ColumnsFor(survey, IndexLocator()), *schema())};
  for (const RecordFile& file : records_->files()) {
    if (file.is_compressed()) info.compression = CompressionName(file.compression);
  }
  for (const std::string& note : {reading().warning, reading().skipped.note}) {
    if (!note.empty()) info.notes.push_back(note);
  }
  return info;
}

std::unique_ptr<TableReader> RecordTable::NewReader() const {
  return std::make_unique<Reader>(*records_, reading());
}

uint64_t RecordTable::RunRows() const {
  constexpr uint64_t kRunBytes = 2 << 20;  // four times the distance between seek points
  if (!records_->has_compressed_files()) return 1;
  const Survey& survey = records_->index().survey;
  return 1 + kRunBytes / (survey.bytes / (survey.records + 1) + 16);
}

std::shared_ptr<const Table> RecordTable::Payloads() const {
  if (!opening_.takes_all()) return nullptr;
  Opening raw = opening_;
  raw.options.payload = "raw";
  return std::make_shared<RecordTable>(std::move(raw), records_);
}

}  // namespace headrace
