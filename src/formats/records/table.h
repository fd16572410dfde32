// The table over TFRecord, RecordIO or WebDataset files.
#pragma once

#include "formats/payload_schema.h"
#include "index/record_cursor.h"
#include "table/file_table.h"

namespace headrace {

// What a table over record files needs to know beyond its Opening.
struct RecordState {
  void AppendTo(Buffer& out) const;
  static RecordState Read(ByteCursor& in);

  // A split reads one extent of each of its files. Otherwise there are none.
  std::vector<Extent> extents{};
  bool is_face_set = false;  // InsightFace's, some of whose records are not rows
  // A split's options always have a schema. This says that it is just the stored one.
  bool keeps_payloads = false;
};

// The parsed payloads of record files, whatever their framing.
class RecordTable final : public FileTable, RecordAccess {
 public:
  // The options of `opening` name the format.
  static std::shared_ptr<const RecordTable> Open(Opening opening, RecordState state = {});

  RecordTable(Opening opening, RecordState state, std::shared_ptr<const RecordSet> set);

  [[nodiscard]] DatasetInfo Describe() const override;
  [[nodiscard]] std::vector<std::filesystem::path> InputFiles() const override;
  [[nodiscard]] std::vector<Damage> damage() const override;
  [[nodiscard]] std::vector<std::string> warnings() const override;
  [[nodiscard]] bool NeedsPass() const override { return !set_->TryLoadIndex(); }

  [[nodiscard]] uint64_t rows() const override;
  [[nodiscard]] uint64_t fingerprint() const override { return set_->index().content.value; }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override {
    return reading().schema;
  }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override;
  [[nodiscard]] uint64_t RunRows() const override;
  [[nodiscard]] Tables Split(uint64_t count) const override;

  [[nodiscard]] const RecordAccess& records() const override { return *this; }
  [[nodiscard]] TaskSource<Batch> Stream(BatchLimits limits) const override;
  [[nodiscard]] TaskSource<Batch> StreamAsFound(uint64_t rows) const override;
  [[nodiscard]] TablePtr Payloads() const override;

  [[nodiscard]] const RecordSet& set() const { return *set_; }
  [[nodiscard]] const PayloadSchema& payloads() const { return payloads_; }
  // Runs PayloadSchema::Check(), and names a faulty record through the index.
  void CheckPayloads(const Survey& survey) const { payloads_.Check(survey, IndexLocator()); }

 private:
  [[nodiscard]] TablePtr Reopen(Opening opening) const override;
  void SaveState(Recipe& recipe) const override { state_.AppendTo(recipe.bytes); }

  // Whether the rows hold all that the payloads do, as it is stored.
  [[nodiscard]] bool takes_all() const { return state_.keeps_payloads || opening().takes_all(); }
  [[nodiscard]] bool NeedsIndex() const;
  [[nodiscard]] const PayloadReading& reading() const;
  [[nodiscard]] Survey SurveyHead() const;
  [[nodiscard]] RecordLocator IndexLocator() const;

  RecordState state_;
  std::shared_ptr<const RecordSet> set_;
  PayloadSchema payloads_;
  Lazy<PayloadReading> reading_;
};

// Describes file number `i` of `opening`, whose options name the format.
RecordFile RecordFileOf(const Opening& opening, size_t i);

// One split of some record files, while its extents are being listed.
class RecordSplit {
 public:
  // Starts an empty split of the files of `whole`, whose rows are read as `how` says.
  RecordSplit(const Opening& whole, const PayloadReading& how, bool keeps_payloads);

  void Add(std::shared_ptr<const FileSource> file, Extent extent);
  [[nodiscard]] TablePtr Open() &&;

 private:
  Opening opening_;
  RecordState state_;
  std::shared_ptr<const FileSource> first_file_;  // an empty split still needs a file
};

// Visits the extents that hold `records`, in order, each with the number of its file.
void ForEachExtent(const RecordSet& set, Range records, RecordCursor& cursor,
                   const std::function<void(size_t file, Extent extent)>& visit);

}  // namespace headrace
