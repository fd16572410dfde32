#pragma once

#include <vector>

#include "headrace/batch.h"
#include "headrace/compressed_buffer.h"

namespace headrace {

// A row group, ready to be written. Encoding needs no writer, so it can run on any thread.
struct EncodedGroup {
  // Encodes `batch`, which must have between 1 and 2^32 - 1 rows. Unless `may_have_tails`, its
  // pages are the quickest kind to write and to read, as an index's should be.
  explicit EncodedGroup(const Batch& batch, const CodecOptions& codec = {},
                        bool may_have_tails = true);

  // Returns the group's header and descriptor, with the padding that the group needs if it starts
  // at `offset` in a file.
  [[nodiscard]] Buffer HeadAt(uint64_t offset) const;

  uint64_t rows;
  uint32_t salt;  // see PackFooter::Group
  std::vector<ColumnSummary> columns;
  Buffer descriptor;  // without its checksum
  Buffer body;
  bool is_aligned = false;  // the body should start on a disk page
  uint64_t hash = 0;        // covers the header, descriptor and body, without padding
};

}  // namespace headrace
