#pragma once

#include <string_view>
#include <vector>

#include "headrace/batch.h"
#include "headrace/example.h"

namespace headrace {

// Serializes the rows of a batch as Examples. Fixed shapes are flattened, missing values are left
// out, and a ragged list of lists becomes the feature list of a SequenceExample.
class ExampleRows {
 public:
  // `batch` must outlive this object. Throws DataError for a column whose structure would be lost.
  explicit ExampleRows(const Batch& batch);

  // Returns the serialized row, which is valid until the next call. Throws DataError for a value
  // that an Example cannot hold.
  ByteSpan operator()(size_t row);

 private:
  void AddValues(std::string_view name, const Column& column, size_t dim, uint64_t item);

  const Batch& batch_;
  ExampleBuilder builder_;
  std::vector<std::string_view> strings_;
};

}  // namespace headrace
