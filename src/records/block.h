#pragma once

#include <string>
#include <vector>

#include "headrace/error.h"
#include "records/framing.h"

namespace headrace {

// Some whole records, read into memory as they are on disk, back to back.
struct RecordBlock {
  struct Record {
    const std::string* file;  // the file's name, for messages
    uint64_t number;          // within the file
    uint64_t offset;
    uint64_t size;
  };

  void Clear();

  // Checks every record and fills `payloads` and `checks`. Throws DataError.
  void Unwrap(const Framing& framing);

  [[nodiscard]] Location Locate(size_t index) const;

  Buffer bytes;
  std::vector<Record> records;
  std::vector<ByteSpan> payloads;  // each followed by Buffer::kSlack readable bytes
  std::vector<uint32_t> checks;
};

}  // namespace headrace
