// Rows that come one at a time with no schema, as JSON objects and Python dicts do.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "column/cast.h"
#include "column/choice.h"
#include "headrace/batch.h"

namespace headrace {

// Returns the dtype for a column that has values of both `a` and `b`, or nothing if there is none.
// Large integers may still not fit the result; the cast then reports them.
std::optional<DType> WiderDType(DType a, DType b);
// Throws the DataError for a column whose values no single dtype holds.
[[noreturn]] void ThrowUnlike(DType found, DType earlier);
// Throws the DataError for a column that has lists in one place, and lists of lists in another.
[[noreturn]] void ThrowUnlikeDepths();

// A column whose type is inferred from its values. The caller adds an item from the outside in:
// first its lists, then their values. `depth` is the number of lists around what is being added. A
// single value counts as a list of one where other rows have a list. Methods throw DataError.
class LooseColumn {
 public:
  // Numbers are cast to the dtype that `choice` gives the column, if it gives one.
  LooseColumn(std::string_view name, const ColumnChoice& choice);

  void AddLists(size_t depth, uint64_t count, uint64_t length);
  void AddNumbers(size_t depth, Numbers numbers);
  // Adds a number that was written with a decimal point, and so may be rounded to the requested
  // dtype.
  void AddDecimal(size_t depth, double value);
  void AddText(size_t depth, DType dtype, std::string_view text);
  // Adds a null within a list. That is allowed only in a column whose values are all null.
  void AddNull(size_t depth);

  template <class T>
  void AddNumber(size_t depth, DType dtype, T value) {
    if (dtype != dtype_ || depth != levels_.size()) [[unlikely]]
      return AddNumbers(depth, {dtype, reinterpret_cast<const std::byte*>(&value), 1});
    values_.AppendValue(value);
    ++count_;
  }

 private:
  friend class LooseRows;

  // The lengths of the lists at one depth. They take no memory for as long as they are all equal.
  struct Level {
    void Add(uint64_t count, uint64_t length);
    void WriteOffsets();

    uint64_t lists = 0;
    uint64_t first_length = 0;
    bool varies = false;
    Buffer offsets;
  };

  // Prepares for `count` more values of `dtype` at `depth`, widening the column's dtype if needed.
  void Admit(size_t depth, DType dtype, uint64_t count);
  [[nodiscard]] Feature type() const;
  [[nodiscard]] uint64_t size() const;
  // Extends `present_` to `rows` rows, marking the added ones as missing.
  void PadTo(size_t rows);
  Column Finish(size_t rows);

  DType given_;
  DType decimals_;
  bool deepens_lists_;  // whether [1, 2] counts as [[1], [2]] among lists of lists
  DType dtype_ = DType::kNull;
  // One flag byte for each row so far. The members below hold only the rows that are present.
  Buffer present_;
  std::vector<Level> levels_;
  Level characters_;
  Buffer values_;
  uint64_t count_ = 0;
  uint64_t singles_ = 0;  // the values that stood in no list, once any has
};

// Collects rows into a LooseColumn for each name, and hands them over as a batch.
class LooseRows {
 public:
  // `choice` must outlive this object.
  explicit LooseRows(const ColumnChoice& choice) : choice_(choice) {}

  // Returns the column `name`, to which the caller then adds this row's one item, or null if the
  // column is not wanted. Throws DataError if the row already has a value for it.
  LooseColumn* Begin(std::string_view name);
  // Notes that the column `name` exists, though this row has no value for it.
  void Mention(std::string_view name) { Find(name); }
  // Notes that this row has an empty object called `name`.
  void MentionEmptyObject(std::string_view name) { Find(name).origin.was_empty_object = true; }
  // Says which top-level field the next columns are parts of. `field` must last as long as the row.
  void EnterField(std::string_view field) { field_ = field; }
  void EndRow();

  [[nodiscard]] size_t rows() const { return rows_; }
  // Whether the rows so far take about `bytes` or more.
  [[nodiscard]] bool Reach(uint64_t bytes) const;

  // Returns the origin of each column that Take() would give.
  [[nodiscard]] std::vector<ColumnOrigin> origins() const;
  // Returns the rows so far, and forgets them. The batch's schema has the narrowest type that holds
  // each column. The Column itself may have a wider type, and is null if it is not wanted.
  Batch Take();

 private:
  struct Entry {
    std::string name;
    std::optional<LooseColumn> column;
    ColumnOrigin origin;
  };

  Entry& Find(std::string_view name);

  const ColumnChoice& choice_;
  std::deque<Entry> entries_;
  std::map<std::string_view, size_t> positions_;
  // The entry after the last one found. Rows mostly repeat their order of names, so it is tried
  // first.
  size_t next_ = 0;
  size_t rows_ = 0;
  std::string_view field_;
};

}  // namespace headrace
