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

// The dtype for a column that has values of both, or nothing if none will do. Large integers may
// still not fit it, which the cast then says.
std::optional<DType> WiderDType(DType a, DType b);
// The DataError for values that no one dtype holds.
[[noreturn]] void ThrowUnlike(DType found, DType earlier);

// A column whose type follows its values. An item is described from the outside in; `depth` counts
// the lists around it. A single value where others have a list counts as a list of one. Methods
// throw DataError.
class LooseColumn {
 public:
  // Numbers are cast to `given` unless it is kNull.
  LooseColumn(DType given, DType decimals);

  void AddLists(size_t depth, uint64_t count, uint64_t length);
  void AddNumbers(size_t depth, Numbers numbers);
  // A number that was written with a decimal point, and so may be rounded to the dtype asked for.
  void AddDecimal(size_t depth, double value);
  void AddText(size_t depth, DType dtype, std::string_view text);
  // Within a list, which only a column of nothing else may have.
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

  // Makes ready for `count` values.
  void Admit(size_t depth, DType dtype, uint64_t count);
  [[nodiscard]] Feature type() const;
  [[nodiscard]] uint64_t size() const;
  // Marks the rows before that one missing, unless they are present.
  void PadTo(size_t rows);
  Column Finish(size_t rows);

  DType given_;
  DType decimals_;
  DType dtype_ = DType::kNull;
  Buffer present_;  // a byte for each row so far. The rest hold only the rows that are present
  std::vector<Level> levels_;
  Level characters_;
  Buffer values_;
  uint64_t count_ = 0;
};

class LooseRows {
 public:
  // `choice` must outlive this.
  explicit LooseRows(const ColumnChoice& choice) : choice_(choice) {}

  // The column that the caller goes on to add this row's one item to, or null if it is not wanted.
  // Throws DataError if the row already has one.
  LooseColumn* Begin(std::string_view name);
  // Notes that there is such a column, though this row has no value for it.
  void Mention(std::string_view name) { Find(name); }
  void EndRow();

  [[nodiscard]] size_t rows() const { return rows_; }
  // Whether the rows so far take about `bytes` or more.
  [[nodiscard]] bool Reach(uint64_t bytes) const;

  // The rows so far, which are then forgotten. The schema has the narrowest type that holds each
  // column. The column itself may have a wider one, or be null if it is not wanted.
  Batch Take();

 private:
  struct Entry {
    std::string name;
    std::optional<LooseColumn> column;
  };

  Entry& Find(std::string_view name);

  const ColumnChoice& choice_;
  std::deque<Entry> entries_;
  std::map<std::string_view, size_t> positions_;
  size_t next_ = 0;  // the entry after the last one found, which is most often the next
  size_t rows_ = 0;
};

}  // namespace headrace
