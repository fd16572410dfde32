#pragma once

#include <memory>

#include "dataset/opening.h"
#include "dataset/record_cursor.h"
#include "dataset/table.h"

namespace headrace {

// The parsed payloads of record files, whatever their framing.
class RecordTable final : public Table {
 public:
  RecordTable(Opening opening, std::shared_ptr<const RecordSet> records);

  [[nodiscard]] const Opening& opening() const override { return opening_; }
  [[nodiscard]] DatasetInfo Describe() const override;
  [[nodiscard]] std::vector<Damage> damage() const override;
  [[nodiscard]] std::vector<std::string> warnings() const override;
  [[nodiscard]] bool NeedsPass() const override { return !records_->TryLoadIndex(); }
  [[nodiscard]] uint64_t rows() const override;
  [[nodiscard]] uint64_t fingerprint() const override { return records_->index().content.value; }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override {
    return reading().schema;
  }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader() const override;
  [[nodiscard]] uint64_t RunRows() const override;
  [[nodiscard]] TaskSource<Batch> Stream(BatchLimits limits) const override;
  [[nodiscard]] TaskSource<Batch> StreamAsFound(uint64_t rows) const override;
  [[nodiscard]] std::shared_ptr<const Table> Payloads() const override;
  [[nodiscard]] std::vector<std::shared_ptr<const Table>> Split(uint64_t count) const override;
  void CheckPayloads(const Survey& survey) const override;

  [[nodiscard]] const RecordSet& records() const { return *records_; }

 private:
  // How payloads become rows.
  struct Reading {
    [[nodiscard]] std::unique_ptr<PayloadParser> MakeParser() const {
      return kind->make_parser(*schema, hints);
    }

    const PayloadKind* kind = nullptr;
    std::shared_ptr<const Schema> schema;
    PayloadHints hints{};
    NonRows skipped{};
    std::string warning{};
  };
  class Reader;
  friend class SplitPlan;

  [[nodiscard]] bool KnowsSchema() const;
  [[nodiscard]] bool NeedsIndex() const;
  [[nodiscard]] const Reading& reading() const;
  [[nodiscard]] const PayloadKind& KindFor(const Survey& survey) const;
  [[nodiscard]] PayloadHints HintsFor(const Survey& survey) const;
  [[nodiscard]] std::vector<ColumnSummary> ColumnsFor(const Survey& survey,
                                                      const RecordLocator& locate) const;
  [[nodiscard]] Reading ReadingFor(const Survey& survey, const RecordLocator& locate) const;
  [[nodiscard]] Survey SurveyHead() const;
  [[nodiscard]] RecordLocator IndexLocator() const;

  // A split is a blank piece to which the extents of its records are added.
  [[nodiscard]] Opening BlankPiece(const Reading& how) const;
  void AddExtents(Range records, RecordCursor& cursor, Opening& piece) const;
  [[nodiscard]] std::shared_ptr<const Table> OpenPiece(Opening piece) const;

  Opening opening_;
  std::shared_ptr<const RecordSet> records_;
  const PayloadKind* given_kind_ = nullptr;
  Lazy<Reading> reading_;
};

// Appends the records of `block` as rows. An error names the file, offset and record.
void ParseBlock(PayloadParser& parser, const RecordBlock& block, Range records,
                std::span<const std::shared_ptr<Column>> columns);

// How many times larger a record can grow when parsed.
uint64_t Expansion(const Schema& schema);

}  // namespace headrace
