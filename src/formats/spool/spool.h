// Rows that can only be read in order, and whose exact schema is known only after the last one,
// wait in a scratch pack. That is then a table like any other, to shard, shuffle and write.
#pragma once

#include <map>
#include <optional>

#include "column/choice.h"
#include "io/scratch_file.h"
#include "open/opening.h"
#include "pack/writer.h"
#include "table/classes.h"
#include "table/table.h"

namespace headrace {

class Spool {
 public:
  // What one batch should take in memory.
  static constexpr uint64_t kBatchBytes = 4 << 20;

  // A batch, ready to be added.
  struct Prepared {
    uint64_t rows = 0;
    std::optional<EncodedGroup> group{};
    std::vector<ColumnSummary> columns{};
    std::vector<uint64_t> first_rows{};  // where each column is first present
  };

  // `opening` has the columns and types asked for, and the files that the rows come from, if any.
  // The scratch file lies beside `destination`. It is worth a codec only if the rows come slowly.
  Spool(Opening opening, const std::filesystem::path& destination, Codec codec = Codec::kNone);

  [[nodiscard]] const ColumnChoice& choice() const { return choice_; }

  // Batches may differ in their columns and types. A column may be null if it is not wanted, and
  // wider than its field says. Prepare() and Add() throw DataError, whose record is the row's
  // number in the batch. Prepare() is safe on any thread.
  [[nodiscard]] Prepared Prepare(Batch batch) const;
  void Add(Prepared piece);

  // Notes that a column's integers are times, in the unit that `warning` gives. It warns once,
  // unless the schema names the column. Throws DataError if earlier rows had another.
  void NoteUnit(const std::string& column, const std::string& warning);

  // Notes the classes that some of the rows name. The table has them if all rows name the same.
  void NoteClasses(std::vector<std::string> classes) { classes_.Add(std::move(classes)); }

  // Notes that the source has a schema of its own, in which a null column is never a struct.
  void TrustNames() { may_hide_structs_ = false; }

  // Returns the narrowest schema that holds all rows so far. A column that is not read has the null
  // dtype.
  [[nodiscard]] Schema found() const;
  // Whether a field of found() is a struct, seen only where it was null or an empty list.
  [[nodiscard]] bool IsStruct(const Field& field) const;

  // Returns the table of all rows. The spool cannot be used afterwards.
  TablePtr Finish();

 private:
  [[nodiscard]] bool HasInnerColumns(const std::string& name) const;
  void RefuseChosenStructs() const;

  Opening opening_;
  std::shared_ptr<const Schema> given_;  // null without a schema
  ColumnChoice choice_;
  Codec codec_;
  ScratchFile file_;
  PackWriter writer_;
  std::vector<ColumnSummary> columns_;
  std::map<std::string, size_t> positions_;
  std::map<std::string, std::string> units_;
  JoinedClasses classes_;
  uint64_t rows_ = 0;
  bool may_hide_structs_ = true;
};

}  // namespace headrace
