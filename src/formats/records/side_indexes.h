// Writing the indexes that lie beside a record file.
#pragma once

#include "formats/format.h"

namespace headrace {

// Implements Format::index.
std::filesystem::path IndexRecords(const Opening& opening, size_t i, IndexKind kind,
                                   unsigned threads, ProgressMeter& progress);

// Writes an MXNet .idx. As with im2rec, the keys are the ids in the image headers; if there are
// none or they repeat, the keys count from 0.
class MxnetIndexWriter {
 public:
  explicit MxnetIndexWriter(Sink& sink) : sink_(sink) {}

  void Add(ByteSpan payload, uint64_t offset);
  void Finish();

 private:
  struct Entry {
    uint64_t id;
    uint64_t offset;
  };

  void WritePending();

  Sink& sink_;
  std::vector<Entry> pending_;
  bool has_ids_ = true;
  uint64_t written_ = 0;
};

}  // namespace headrace
