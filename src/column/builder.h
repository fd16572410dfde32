#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "column/cast.h"
#include "column/types.h"
#include "headrace/batch.h"

namespace headrace {

// Appends rows to a column, and is the one place where data meets a type that a user asked for:
// it casts, reshapes and fills in defaults. What does not fit throws DataError, after which the
// column must be cleared.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(Column& column) : column_(column), layout_(column.type) {}

  [[nodiscard]] const Feature& type() const { return column_.type; }

  // A whole row.
  void AppendMissing();
  void AppendOneString(std::string_view text);
  void AppendNumberRow(Numbers numbers);
  // Every row of `from`. An error's record is the row's number there.
  void AppendColumn(const Column& from);

  // A row in pieces: BeginRow(), its structure, and as many values as that structure holds.
  void BeginRow() {
    ++column_.rows;
    if (column_.type.nullable) column_.validity.AppendValue(uint8_t{1});
  }
  // One list along `dim`, whose `length` items the caller goes on to describe.
  void AppendList(size_t dim, uint64_t length);
  // One item made of `count` values, spread over `dim` and the dimensions after it.
  void AppendFlat(size_t dim, uint64_t count);
  void AppendNumbers(Numbers numbers);
  void AppendString(std::string_view text);
  // Room for numbers that already have the column's dtype.
  template <class T>
  T* ExtendValues(size_t count) {
    return column_.values.Extend<T>(count);
  }

 private:
  void AppendOffset(size_t level, uint64_t length) {
    Buffer& offsets = column_.offsets[level];
    offsets.AppendValue(offsets.As<int64_t>().back() + static_cast<int64_t>(length));
  }
  void AppendDefault(const Default& values);
  void AppendItem(const Column& from, size_t dim, uint64_t index);
  bool TryAppendWhole(const Column& from);
  [[noreturn]] void ThrowMisfit(std::string_view found) const;

  Column& column_;
  Layout layout_;
};

// The DataError for a null within a list.
[[noreturn]] void ThrowNullItem();

// A column of one row: the default of `type`. Throws DataError if it does not fit.
Column DefaultRow(const Feature& type);

// The items one dimension below `items`, which lie along `dim`. Below the last are single values.
Range ItemsBelow(const Column& column, size_t dim, Range items);
// The single values below `items`.
Range ValuesBelow(const Column& column, size_t dim, Range items);

// A batch with no rows.
Batch EmptyBatch(std::shared_ptr<const Schema> schema);

// Its validity, offsets and values, in bytes.
uint64_t SizeInMemory(const Column& column);

}  // namespace headrace
