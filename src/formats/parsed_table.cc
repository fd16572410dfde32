#include "formats/parsed_table.h"

#include <numeric>

#include "base/progress.h"
#include "base/text.h"
#include "formats/file_splits.h"
#include "table/batches.h"
#include "table/pass_cache.h"

namespace headrace {
namespace {

constexpr uint64_t kSurveyBytes = 1 << 20;

std::vector<ByteSpan> PayloadsIn(const Column& column) {
  std::vector<ByteSpan> payloads;
  for (size_t row = 0; row < column.rows; ++row) payloads.push_back(AsBytes(column.String(row)));
  return payloads;
}

Survey SurveyOf(const Batch& batch) { return {PayloadsIn(*batch.columns[0]), Contents::kExamples}; }

class ParsedReader final : public TableReader {
 public:
  ParsedReader(const Table& payloads, const PayloadReading& how)
      : payloads_(payloads.NewReader(0)),
        read_(EmptyBatch(payloads.schema())),
        parser_(how.MakeParser()),
        expansion_(Expansion(*how.schema)) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    read_.columns[0]->Clear();
    payloads_->Read(rows, read_.columns);
    try {
      parser_->Parse(PayloadsIn(*read_.columns[0]), columns);
    } catch (const DataError& error) {
      throw DataError(Locate(rows[error.location().record.value_or(0)]), error.problem());
    }
  }

  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    payloads_->Measure(rows, sizes);
    for (uint64_t& size : std::span(sizes, rows.size())) size *= 1 + expansion_;
  }

  Location Locate(uint64_t row) override { return payloads_->Locate(row); }

 private:
  std::unique_ptr<TableReader> payloads_;
  Batch read_;
  std::unique_ptr<PayloadParser> parser_;
  uint64_t expansion_;
};

class ParsedTable final : public FileTable {
 public:
  // `payloads` is what `open` makes of these files, if the caller has that.
  ParsedTable(Opening given, OpenPayloads open, TablePtr payloads = nullptr)
      : FileTable(std::move(given)),
        open_(open),
        payloads_(payloads ? std::move(payloads) : open(Unchosen(opening()))),
        inference_(opening(), Contents::kExamples, /*is_face_set=*/false) {}

  [[nodiscard]] uint64_t rows() const override {
    const uint64_t rows = payloads_->rows();
    const std::vector<uint64_t>& listed = opening().manifest.records;
    const uint64_t total = std::reduce(listed.begin(), listed.end());
    if (!listed.empty() && total != rows && damage().empty()) {
      throw DataError({opening().manifest.folder},
                      fmt::format("the shards have {}, but dataset_info.json says {}",
                                  Counted(rows, "record"), total));
    }
    return rows;
  }

  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override {
    return reading().schema;
  }
  [[nodiscard]] uint64_t fingerprint() const override { return payloads_->fingerprint(); }
  [[nodiscard]] uint64_t RunRows() const override { return payloads_->RunRows(); }
  [[nodiscard]] std::vector<Damage> damage() const override { return DamageOf(*payloads_); }
  [[nodiscard]] bool NeedsPass() const override {
    return reading_.peek() == nullptr && !inference_.is_given();
  }
  [[nodiscard]] Partition RowsByFile() const override {
    return payloads_->sources()[0]->RowsByFile();
  }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t /*epoch*/) const override {
    return std::make_unique<ParsedReader>(*payloads_, reading());
  }

  [[nodiscard]] std::vector<std::string> warnings() const override {
    std::vector<std::string> warnings = opening().warnings;
    if (const PayloadReading* how = reading_.peek(); how != nullptr && !how->warning.empty())
      warnings.push_back(how->warning);
    return warnings;
  }

  [[nodiscard]] DatasetInfo Describe() const override {
    DatasetInfo info =
        DescribeAs(Opening::Summaries(inference_.ColumnsFor(survey(), Locator()), *schema()));
    info.payload = reading().kind->name;
    return info;
  }

  [[nodiscard]] Tables Split(uint64_t count) const override {
    return SplitAtFiles(*this, count, [&](Opening part, Range /*files*/, uint64_t /*rows*/) {
      part.options.payload = reading().kind->name;
      return OpenParsed(std::move(part), open_);
    });
  }

  [[nodiscard]] const RecordAccess& records() const override { return access_; }

 private:
  struct Access final : RecordAccess {
    explicit Access(const ParsedTable& of) : table(of) {}

    [[nodiscard]] TablePtr Payloads() const override {
      if (!table.opening().takes_all()) return nullptr;
      Opening raw = table.opening();
      raw.options.payload = "raw";
      return table.Reopen(std::move(raw));
    }

    const ParsedTable& table;
  };

  static Opening Unchosen(Opening opening) {
    opening.options.columns.reset();
    opening.options.schema.reset();
    opening.options.defaults.clear();
    return opening;
  }

  [[nodiscard]] TablePtr Reopen(Opening again) const override {
    return std::make_shared<ParsedTable>(std::move(again), open_, payloads_);
  }
  void SaveState(Recipe& /*recipe*/) const override {}

  [[nodiscard]] RecordLocator Locator() const {
    return [this](uint64_t row) { return payloads_->NewReader(0)->Locate(row); };
  }

  [[nodiscard]] const Survey& survey() const {
    return survey_.Get([&] {
      const Buffer saved = CachedPass(*payloads_, "survey", [&] {
        ProgressMeter meter("surveying", ProgressUnit::kRows, rows());
        auto parts = InParallel(Then(ReadInOrder(*payloads_, kSurveyBytes), &SurveyOf), threads());
        Survey all;
        while (const std::optional<Survey> part = parts.Next()) {
          all.Append(*part);
          meter.Advance(part->records);
        }
        Buffer bytes;
        all.AppendTo(Contents::kExamples, bytes);
        return bytes;
      });
      ByteCursor in(saved.bytes());
      return Survey::Read(Contents::kExamples, in);
    });
  }

  [[nodiscard]] const PayloadReading& reading() const {
    return reading_.Get([&] {
      if (!inference_.is_given()) return inference_.ReadingFor(survey(), Locator());
      if (inference_.is_kind_given()) return inference_.ReadingFor({}, Locator());
      const TaskSource<Batch> head = ReadInOrder(*payloads_, kSurveyBytes);
      const Task<Batch> first = head();
      return inference_.ReadingFor(first ? SurveyOf(first()) : Survey(), Locator());
    });
  }

  OpenPayloads open_;
  TablePtr payloads_;
  PayloadSchema inference_;
  Access access_{*this};
  Lazy<Survey> survey_;
  Lazy<PayloadReading> reading_;
};

}  // namespace

TablePtr OpenParsed(Opening opening, OpenPayloads open) {
  if (opening.files.empty()) ThrowUnfitParts();
  return std::make_shared<ParsedTable>(std::move(opening), open);
}

}  // namespace headrace
