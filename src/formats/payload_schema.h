// How the payloads of records become rows, whatever holds the records.
#pragma once

#include "open/opening.h"
#include "payload/payloads.h"
#include "records/block.h"

namespace headrace {

// All that it takes to parse some payloads.
struct PayloadReading {
  [[nodiscard]] std::unique_ptr<PayloadParser> MakeParser() const {
    return kind->make_parser(*schema, hints);
  }

  const PayloadKind* kind = nullptr;
  std::shared_ptr<const Schema> schema;
  PayloadHints hints{};
  NonRows skipped{};
  std::string warning{};
};

// Finds the kind and the schema of payloads from a survey of them and the caller's options. In each
// method, `locate` names the record that an error is about.
class PayloadSchema {
 public:
  // `opening` must outlive this. Throws UsageError if its options name an unknown payload.
  PayloadSchema(const Opening& opening, Contents contents, bool is_face_set);

  // Whether the options give the schema, so that no survey of all records is needed for it.
  [[nodiscard]] bool is_given() const;
  [[nodiscard]] bool is_kind_given() const { return given_kind_ != nullptr; }

  [[nodiscard]] const PayloadKind& KindFor(const Survey& survey) const;
  // Returns every stored column, with a manifest's declared types in place of the stored ones.
  [[nodiscard]] std::vector<ColumnSummary> ColumnsFor(const Survey& survey,
                                                      const RecordLocator& locate) const;
  [[nodiscard]] PayloadReading ReadingFor(const Survey& survey, const RecordLocator& locate) const;

  // Throws DataError if only some of the surveyed records are Examples, or a feature changes kind.
  void Check(const Survey& survey, const RecordLocator& locate) const;

 private:
  [[nodiscard]] PayloadHints HintsFor(const Survey& survey) const;

  const Opening& opening_;
  bool is_face_set_;
  const PayloadKind* given_kind_ = nullptr;
};

// Appends some records of `block` as rows. An error names the file, offset and record.
void ParseBlock(PayloadParser& parser, const RecordBlock& block, Range records,
                std::span<const std::shared_ptr<Column>> columns);

// An int64 and an empty string in a list each take a byte or two on disk, and eight in a column.
inline constexpr uint64_t kMostExpansion = 8;

// How many times larger a record of this schema can grow when parsed.
uint64_t Expansion(const Schema& schema);

}  // namespace headrace
