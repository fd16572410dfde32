#include "formats/array_record/format.h"

#include <algorithm>

#include "base/progress.h"
#include "formats/array_record/chunk_index.h"
#include "formats/parsed_table.h"
#include "io/read_plan.h"

namespace headrace {
namespace {

// The indexes of all files.
struct ChunkIndexes {
  explicit ChunkIndexes(const Opening& opening) {
    using Indexed = std::pair<ChunkIndex, std::vector<Damage>>;
    const auto index = [&](uint64_t i) {
      std::vector<Damage> own;
      const Source& file = *opening.files[i];
      ChunkIndex chunks = opening.options.skip_damage ? ChunkIndex(file, own) : ChunkIndex(file);
      return Indexed{std::move(chunks), std::move(own)};
    };
    ProgressMeter meter("indexing", ProgressUnit::kBytes, opening.bytes());
    auto tasks = InParallel(NumberedTasks(opening.files.size(), index), opening.threads());
    while (std::optional<Indexed> indexed = tasks.Next()) {
      meter.Advance(opening.files[files.size()]->size());
      rows.Add(files.emplace_back(std::move(indexed->first)).rows());
      damage.insert(damage.end(), indexed->second.begin(), indexed->second.end());
    }
  }

  std::vector<ChunkIndex> files;
  Partition rows;
  std::vector<Damage> damage;
};

class ChunkReader final : public TableReader {
 public:
  ChunkReader(const Opening& opening, const ChunkIndexes& indexes)
      : opening_(opening), indexes_(indexes) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    places_.clear();
    ReadPlan fetched = ReadPlan::For(rows);
    for (const uint64_t row : rows) {
      const RecordPlace& place = places_.emplace_back(Find(row));
      if (!IsDecoded(place)) fetched.Add(*opening_.files[place.file], place.bytes);
    }
    fetched.Fetch();
    ColumnBuilder builder(*columns[0]);
    for (size_t i = 0; i < rows.size(); ++i) try {
        if (!IsDecoded(places_[i])) Decode(std::span(places_).subspan(i));
        builder.AppendOneString(AsText(decoder_[places_[i].at.record]));
      } catch (const DataError& error) {
        throw error.Within(Locate(rows[i]));
      }
  }

  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    for (const uint64_t row : rows) {
      const RecordPlace place = Find(row);
      *sizes++ = indexes_.files[place.file].MeanRecordSize(place.at.chunk);
    }
  }

  Location Locate(uint64_t row) override {
    const auto [file, at, bytes] = Find(row);
    return {opening_.files[file]->name(), bytes.begin,
            at.chunk * indexes_.files[file].group_size() + at.record};
  }

 private:
  struct RecordPlace {
    size_t file;
    ChunkIndex::Position at;
    Range bytes;  // of its chunk
  };

  [[nodiscard]] RecordPlace Find(uint64_t row) const {
    const size_t file = indexes_.rows.Find(row);
    const ChunkIndex::Position at = indexes_.files[file].Find(row - indexes_.rows[file].begin);
    return {file, at, indexes_.files[file].BytesOf(at.chunk)};
  }

  [[nodiscard]] bool IsDecoded(const RecordPlace& place) const {
    return place.file == file_ && decoded_ == place.at.chunk;
  }

  // Decodes the chunk of the first of `places`. Those that follow it in the file are read with it.
  void Decode(std::span<const RecordPlace> places) {
    constexpr uint64_t kMostAhead = 128 << 10;
    const auto& [file, at, bytes] = places[0];
    CheckInterrupt();
    decoded_.reset();
    if (file != file_ || bytes.begin < read_.begin || bytes.end > read_.end) {
      Range range = bytes;
      for (const RecordPlace& next : places) {
        const bool follows = next.bytes.begin == range.end || next.bytes.end == range.end;
        if (next.file != file || !follows || range.size() >= kMostAhead) break;
        range.end = next.bytes.end;
      }
      read_ = {};
      file_ = file;
      opening_.files[file]->View(range.begin, range.size(), stored_);
      read_ = range;
    }
    indexes_.files[file].Decode(at.chunk,
                                stored_.bytes().subspan(bytes.begin - read_.begin, bytes.size()),
                                scratch_, decoder_);
    decoded_ = at.chunk;
  }

  const Opening& opening_;
  const ChunkIndexes& indexes_;
  std::vector<RecordPlace> places_;
  size_t file_ = 0;
  Range read_;  // the bytes of that file which `stored_` has
  Buffer stored_;
  Buffer scratch_;
  riegeli::ChunkDecoder decoder_;
  std::optional<size_t> decoded_;  // the chunk of that file which `decoder_` has
};

// The records, unparsed. Only a ParsedTable reads this one.
class ChunkTable final : public FileTable {
 public:
  explicit ChunkTable(Opening given) : FileTable(std::move(given)) {}

  [[nodiscard]] uint64_t rows() const override { return indexes().rows.total(); }
  [[nodiscard]] Partition RowsByFile() const override { return indexes().rows; }
  [[nodiscard]] uint64_t fingerprint() const override { return SampledFingerprint(); }
  [[nodiscard]] DatasetInfo Describe() const override { return DescribeAs({}); }
  [[nodiscard]] std::vector<Damage> damage() const override {
    return opening().options.skip_damage ? indexes().damage : std::vector<Damage>();
  }

  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override {
    static const auto kSchema =
        std::make_shared<const Schema>(Schema{{std::string(kRawColumn), {DType::kBytes}}});
    return kSchema;
  }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t /*epoch*/) const override {
    return std::make_unique<ChunkReader>(opening(), indexes());
  }

  // One record costs its whole chunk, which matters once that is large.
  [[nodiscard]] uint64_t RunRows() const override {
    constexpr uint64_t kCheapChunk = 256 << 10;
    uint64_t rows = 1;
    for (const ChunkIndex& file : indexes().files) {
      if (file.rows() > 0 && file.group_size() * file.MeanRecordSize(0) > kCheapChunk)
        rows = std::max(rows, file.group_size());
    }
    return rows;
  }

 private:
  [[nodiscard]] const ChunkIndexes& indexes() const {
    return indexes_.Get([&] { return ChunkIndexes(opening()); });
  }
  [[nodiscard]] TablePtr Reopen(Opening again) const override {
    return std::make_shared<ChunkTable>(std::move(again));
  }
  void SaveState(Recipe& /*recipe*/) const override {}

  Lazy<ChunkIndexes> indexes_;
};

TablePtr OpenChunks(Opening opening) { return std::make_shared<ChunkTable>(std::move(opening)); }

TablePtr OpenArrayRecord(Opening opening) { return OpenParsed(std::move(opening), OpenChunks); }

bool IsArrayRecord(const FileSource& /*file*/, ByteSpan head) {
  return AsText(head).starts_with(riegeli::kMagic);
}

void VerifyArrayRecord(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) {
  const TablePtr table = OpenArrayRecord(opening);
  verdict.records = table->rows();
  verdict.NoteDamage(DamageOf(*table));
  if (verdict.faults.empty()) CheckEveryHash(*opening.files[0]);
  progress.Advance(verdict.bytes);
}

}  // namespace

const Format kArrayRecordFormat = {.name = "arrayrecord",
                                   .extensions = {".array_record", ".arrayrecord"},
                                   .recognizes = IsArrayRecord,
                                   .open = OpenArrayRecord,
                                   .restore = ReopenOnly<OpenArrayRecord>,
                                   .verify = VerifyArrayRecord};

}  // namespace headrace
