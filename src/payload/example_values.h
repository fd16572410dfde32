// Turns the values that ExampleScanner found into rows of a column.
#pragma once

#include <vector>

#include "payload/example_scanner.h"
#include "payload/parser.h"
#include "payload/tensor.h"

namespace headrace {

// Methods throw DataError if the values do not fit the column's type.
class ValueAppender {
 public:
  // Appends a feature or a feature list as one row. Bytes in a numeric column are read as
  // serialized tensors.
  void AppendRow(const ValueList& feature, ColumnBuilder& builder);

  // Appends one row of a column that TFDS declares. `features` are those named by the declaration's
  // values_key, length_keys and shape_key, in that order.
  void AppendDeclared(const Declared& declared, std::span<const ValueList> features,
                      ColumnBuilder& builder);

 private:
  void AppendItem(const ValueList& list, size_t dim, ColumnBuilder& builder);
  void AppendValues(const ValueList& list, ColumnBuilder& builder);
  // Returns the list's numbers, which are valid until the next call with the same `scratch`.
  static Numbers NumbersOf(const ValueList& list, Buffer& scratch);

  Buffer decoded_;
  Buffer inflated_;
  TensorBudget budget_;
  std::vector<Buffer> counts_;
};

}  // namespace headrace
