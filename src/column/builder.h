#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "column/cast.h"
#include "column/types.h"
#include "headrace/batch.h"
#include "headrace/error.h"

namespace headrace {

// Appends rows to a column, and is the one place where data meets a type that a user asked for:
// it casts, reshapes and fills in defaults. What does not fit throws DataError, after which the
// column must be cleared.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(Column& column) : column_(column), layout_(column.type) {}

  [[nodiscard]] const Feature& type() const { return column_.type; }

  // Each of these three methods appends one whole row.
  void AppendMissing();
  void AppendOneString(std::string_view text);
  void AppendNumberRow(Numbers numbers);
  // Appends every row of `from`. An error's record number is the row's number in `from`.
  void AppendColumn(const Column& from);

  // Starts a row that is built in pieces. The caller then appends the row's structure, and as many
  // values as that structure holds.
  void BeginRow() {
    ++column_.rows;
    if (column_.type.nullable) column_.validity.AppendValue(uint8_t{1});
  }
  // Appends one list along `dim`. The caller goes on to append its `length` items.
  void AppendList(size_t dim, uint64_t length);
  // Appends the structure of one item whose `count` values are spread over `dim` and the dimensions
  // after it.
  void AppendFlat(size_t dim, uint64_t count);
  void AppendNumbers(Numbers numbers);
  void AppendString(std::string_view text);
  // Returns room for `count` numbers, which the caller writes in the column's own dtype.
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

// The error for a null within a list.
struct NullItemError : DataError {
  NullItemError();
};

// Returns a column of one row that holds the default of `type`. Throws DataError if the default
// does not fit the type.
Column DefaultRow(const Feature& type);

// Returns the range of items, one dimension down, that `items` contain. `items` lie along `dim`.
// Below the last dimension, the items are single values.
Range ItemsBelow(const Column& column, size_t dim, Range items);
// Returns the range of single values that `items`, which lie along `dim`, contain.
Range ValuesBelow(const Column& column, size_t dim, Range items);

// Returns a batch with no rows.
Batch EmptyBatch(std::shared_ptr<const Schema> schema);

// Returns the bytes that the column's validity, offsets and values take.
uint64_t SizeInMemory(const Column& column);

}  // namespace headrace
