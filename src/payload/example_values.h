// From the values that ExampleScanner found to a row of a column.
#pragma once

#include <vector>

#include "payload/example_scanner.h"
#include "payload/parser.h"
#include "payload/tensor.h"

namespace headrace {

// Methods throw DataError if the values do not fit the column's type.
class ValueAppender {
 public:
  // A feature or a feature list. Bytes in a numeric column are taken for serialized tensors.
  void AppendRow(const ValueList& feature, ColumnBuilder& builder);

  // `features` are those of the declaration's values_key, length_keys and shape_key, in that order.
  void AppendDeclared(const Declared& declared, std::span<const ValueList> features,
                      ColumnBuilder& builder);

 private:
  void AppendItem(const ValueList& list, size_t dim, ColumnBuilder& builder);
  void AppendValues(const ValueList& list, ColumnBuilder& builder);
  // Valid until the next call with the same `scratch`.
  static Numbers NumbersOf(const ValueList& list, Buffer& scratch);

  Buffer decoded_;
  Buffer inflated_;
  TensorBudget budget_;
  std::vector<Buffer> counts_;
};

}  // namespace headrace
