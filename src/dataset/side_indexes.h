// Indexes that lie beside the data: our sidecar, DALI's and MXNet's.
#pragma once

#include <filesystem>
#include <vector>

#include "headrace/dataset.h"
#include "headrace/sink.h"

namespace headrace {

struct Opening;
class ProgressMeter;

enum class IndexKind : uint8_t { kSidecar, kDali, kMxnet };

// Writes one for each file that `data` names, and returns their paths. An MXNet .idx that is right
// is kept. Throws UsageError if the format has no such index.
std::vector<std::filesystem::path> WriteSideIndexes(const std::vector<std::filesystem::path>& data,
                                                    IndexKind kind,
                                                    const OpenOptions& options = {});

// For the table of formats.
std::filesystem::path IndexRecords(const Opening& opening, size_t i, IndexKind kind,
                                   unsigned threads, ProgressMeter& progress);
std::filesystem::path IndexMegatron(const Opening& opening, size_t i, IndexKind kind,
                                    unsigned threads, ProgressMeter& progress);

// RecordIO and Megatron name their index alike. Throws UsageError if that of `data` would replace
// the one of its namesake with `other_extension`.
void CheckIdxIsFree(const std::filesystem::path& data, const char* other_extension);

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
