#pragma once

#include <vector>

#include "headrace/batch.h"
#include "headrace/compressed_buffer.h"

namespace headrace {

// A row group, ready to be written. Encoding needs no writer, so it can run on any thread.
struct EncodedGroup {
  // `batch` has between 1 and 2^32 - 1 rows.
  explicit EncodedGroup(const Batch& batch, const CodecOptions& codec = {});

  // Its header and descriptor, padded as it needs to be if it starts at that offset of a file.
  [[nodiscard]] Buffer HeadAt(uint64_t offset) const;

  uint64_t rows;
  std::vector<ColumnSummary> columns;
  Buffer descriptor;  // with no seal
  Buffer body;
  bool is_aligned = false;  // the body should start on a disk page
  uint64_t hash = 0;        // of all, but for that padding
};

}  // namespace headrace
