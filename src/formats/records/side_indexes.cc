#include "formats/records/side_indexes.h"

#include <algorithm>

#include "base/progress.h"
#include "base/text.h"
#include "formats/records/table.h"
#include "index/cross_checks.h"
#include "index/index_cache.h"
#include "io/paths.h"
#include "records/mxnet_index.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

void ForEachRecord(const RecordFile& file, ProgressMeter& progress,
                   const std::function<void(const RecordBlock::Record&, ByteSpan payload)>& visit) {
  BlockReader blocks({&file, 1}, 1);
  while (const std::shared_ptr<RecordBlock> block = blocks.Next({.bytes = 256 << 10})) {
    CheckInterrupt();
    block->Unwrap(*file.framing);
    for (size_t i = 0; i < block->records.size(); ++i) visit(block->records[i], block->payloads[i]);
    progress.Advance(block->bytes.size());
  }
}

bool HasRightIdx(const RecordFile& file, ProgressMeter& progress) {
  const std::shared_ptr<const FileSource> index = FindMxnetIndex(file);
  if (!index) return false;
  OffsetSum found;
  ForEachRecord(file, progress, [&](const RecordBlock::Record& record, ByteSpan /*payload*/) {
    found.Add(record.offset);
  });
  try {
    CheckTextIndex(file, found, *index);
    return true;
  } catch (const DataError&) {
    return false;
  }
}

fs::path WriteMxnetIndex(const RecordFile& file, ProgressMeter& progress) {
  CheckIdxIsFree(file.name(), ".bin");
  fs::path path = IdxPath(file.name());
  if (HasRightIdx(file, progress)) return path;  // its keys may be nowhere else
  Outputs outputs({file.source->path()});
  MxnetIndexWriter index(outputs.Add(path));
  ForEachRecord(file, progress, [&](const RecordBlock::Record& record, ByteSpan payload) {
    index.Add(payload, record.offset);
  });
  index.Finish();
  outputs.Commit();
  return path;
}

fs::path WriteDaliIndex(const RecordFile& file, ProgressMeter& progress) {
  if (file.is_compressed())
    throw UsageError(Printable(file.name()) + " is compressed, which DALI cannot read");
  fs::path path = DaliIndexPath(file.name());
  Outputs outputs({file.source->path()});
  Sink& sink = outputs.Add(path);
  ForEachRecord(file, progress, [&](const RecordBlock::Record& record, ByteSpan /*payload*/) {
    sink.Write(AsBytes(fmt::format("{} {}\n", record.offset, record.size)));
  });
  outputs.Commit();
  return path;
}

}  // namespace

fs::path IndexRecords(const Opening& opening, size_t i, IndexKind kind, unsigned threads,
                      ProgressMeter& progress) {
  const RecordFile file = RecordFileOf(opening, i);
  if (kind == IndexKind::kSidecar) {
    WriteSidecarIndex(file, threads, progress);
    return SidecarPath(file.name());
  }
  if (file.framing->text_index == TextIndex::kNone) RefuseIndex(opening);
  if (file.has_mxnet_index()) return WriteMxnetIndex(file, progress);  // which DALI reads too
  if (kind == IndexKind::kMxnet) throw UsageError(Printable(file.name()) + " is not RecordIO");
  return WriteDaliIndex(file, progress);
}

void MxnetIndexWriter::Add(ByteSpan payload, uint64_t offset) {
  const std::optional<ImageRecord> image = ImageRecord::Parse(payload);
  has_ids_ = has_ids_ && image;
  pending_.push_back({image ? image->id : 0, offset});
  if (!has_ids_) WritePending();
}

void MxnetIndexWriter::Finish() {
  std::ranges::sort(pending_, {}, &Entry::id);
  has_ids_ = has_ids_ && std::ranges::adjacent_find(pending_, {}, &Entry::id) == pending_.end();
  std::ranges::sort(pending_, {}, &Entry::offset);
  WritePending();
}

void MxnetIndexWriter::WritePending() {
  for (const auto& [id, offset] : pending_) {
    WriteMxnetIndexLine(std::to_string(has_ids_ ? id : written_), offset, sink_);
    ++written_;
  }
  pending_.clear();
}

}  // namespace headrace
