// What a pass finds out about rows that have no schema of ours. The findings of batches, and of
// files, are joined into those of all rows, whose schema is then exact.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/byte_cursor.h"
#include "column/choice.h"
#include "headrace/batch.h"
#include "headrace/error.h"

namespace headrace {

// Some rows, whose columns have the types that these rows alone need.
struct LooseBatch {
  // A column may be null if it is not wanted, and may be wider than its field says.
  Batch rows{};
  std::vector<ColumnOrigin> origins{};  // one for each column, or none if nothing is nested
  // For each column whose integers are times, the warning that gives their unit.
  std::map<std::string, std::string> units{};
  std::optional<std::vector<std::string>> classes{};  // set if the source could have named any
  std::vector<Damage> damage{};
  // Whether the source has a schema of its own, in which a null column is never a struct.
  bool has_schema = false;
  // Makes the error for a problem with one of the rows.
  std::function<DataError(uint64_t row, std::string_view problem)> blame =
      [](uint64_t row, std::string_view problem) { return DataError({.record = row}, problem); };
};

class Findings {
 public:
  Findings() = default;
  // With `skips_types`, the columns may hold anything, since a cast judges them.
  Findings(const LooseBatch& batch, const ColumnChoice& choice, bool skips_types);
  // Takes the types on trust for `rows` rows, and counts nothing.
  Findings(const LooseBatch& empty, uint64_t rows);

  // Adds the findings of later rows. If a field does not fit one type, it throws NeedsJson where
  // `choice` allows, and otherwise DataError, whose record is a row's number among the later ones.
  void Append(const Findings& later, const ColumnChoice& choice);
  // Adds to the choice what shows only after the last row, and returns whether there was anything.
  // The rows must then be read again.
  bool Refine(ColumnChoice& choice) const;
  // Removes the columns that the field `name` has, or is.
  void Forget(std::string_view name);
  // Returns the part of `nesting` that would change how these rows are read.
  [[nodiscard]] Nesting Affecting(const Nesting& nesting) const;
  // The fields that the rows were read as JSON for.
  [[nodiscard]] const std::set<std::string, std::less<>>& json() const { return json_; }

  [[nodiscard]] uint64_t rows() const { return rows_; }
  // Returns each column with the narrowest type that holds all its rows. A column that was not read
  // has the null dtype. Throws KeyError if the choice's schema gives a type to a struct.
  [[nodiscard]] std::vector<ColumnSummary> Columns(const ColumnChoice& choice) const;
  // Returns the classes if all rows name the same, and adds what there is to warn of.
  std::shared_ptr<const std::vector<std::string>> Conclude(
      const ColumnChoice& choice, std::vector<std::string>& warnings) const;
  [[nodiscard]] const std::vector<Damage>& damage() const { return damage_; }

  void AppendTo(Buffer& out) const;
  // `file` names the file in any damage.
  static Findings Read(ByteCursor& in, const std::string& file);

 private:
  struct Found : ColumnSummary {
    ColumnOrigin origin{};
    uint64_t first_row = 0;     // where the column is first present
    bool has_negative = false;  // an integer that uint64 cannot hold
    bool has_wide = false;      // an integer that float64 cannot hold
  };

  void Add(Found column);
  static void Widen(const Found& part, Found& total, bool is_strict);
  void RefuseKeysAsData(const ColumnChoice& choice) const;
  // Lists the columns within the struct `name`, if it may be one.
  [[nodiscard]] std::vector<std::string> InnerColumns(const std::string& name) const;

  uint64_t rows_ = 0;
  std::vector<Found> columns_;
  std::map<std::string, size_t, std::less<>> positions_;
  std::map<std::string, uint64_t, std::less<>> field_rows_;  // the rows that have each struct
  std::map<std::string, std::string> units_;
  std::set<std::vector<std::string>> classes_;
  std::vector<Damage> damage_;
  std::set<std::string, std::less<>> json_;
  bool has_schema_ = false;
};

// Joins the findings of `files`, whose names `name_of` gives, and adds to `choice` all that they
// show of its nesting. If that changes the choice, the files that it affects must be read again.
Findings JoinFindings(std::vector<Findings> files, ColumnChoice& choice,
                      const std::function<std::string(size_t file)>& name_of);

}  // namespace headrace
