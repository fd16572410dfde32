#pragma once

#include <vector>

#include "headrace/batch.h"
#include "headrace/compressed_buffer.h"

namespace headrace {

// A row group, ready to be written. Encoding needs no writer, so it can run on any thread.
struct EncodedGroup {
  // `batch` has between 1 and 2^32 - 1 rows.
  explicit EncodedGroup(const Batch& batch, const CodecOptions& codec = {});

  uint64_t rows;
  std::vector<ColumnSummary> columns;
  Buffer head;  // header and descriptor
  Buffer body;
  uint64_t hash = 0;  // of both
};

}  // namespace headrace
