#include "dataset/side_indexes.h"

#include <algorithm>

#include "base/progress.h"
#include "base/text.h"
#include "dataset/by_file.h"
#include "dataset/cross_checks.h"
#include "dataset/megatron_sidecar.h"
#include "dataset/record_formats.h"
#include "io/outputs.h"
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

[[noreturn]] void RefuseIndex(const Opening& opening) {
  throw UsageError(fmt::format("the format {} has no such index", opening.options.format));
}

}  // namespace

fs::path IndexRecords(const Opening& opening, size_t i, IndexKind kind, unsigned threads,
                      ProgressMeter& progress) {
  const RecordFile file = RecordFileOf(opening, i);
  if (kind == IndexKind::kSidecar) {
    FileIndex::WriteSidecar(file, threads, progress);
    return SidecarPath(file.name());
  }
  if (file.is_recordio()) return WriteMxnetIndex(file, progress);  // which DALI reads too
  if (kind == IndexKind::kMxnet) throw UsageError(Printable(file.name()) + " is not RecordIO");
  return WriteDaliIndex(file, progress);
}

fs::path IndexMegatron(const Opening& opening, size_t i, IndexKind kind, unsigned threads,
                       ProgressMeter& progress) {
  if (kind != IndexKind::kSidecar) RefuseIndex(opening);
  return WriteMegatronSidecar(*opening.files[i], threads, progress);
}

std::vector<fs::path> WriteSideIndexes(const std::vector<fs::path>& data, IndexKind kind,
                                       const OpenOptions& options) {
  Opening opening(Discover(data, options.split), options);
  const Format& format = ChooseFormat(opening);
  if (format.index == nullptr) RefuseIndex(opening);
  ProgressMeter progress("indexing", ProgressUnit::kBytes, opening.bytes());
  std::vector<uint64_t> sizes;
  for (const auto& file : opening.files) sizes.push_back(file->size());
  std::vector<fs::path> paths;
  ForEachFile(
      sizes, opening.threads(),
      [&](uint64_t i) {
        return format.index == IndexRecords && RecordFileOf(opening, i).is_compressed();
      },
      [&](uint64_t i, unsigned threads) {
        return format.index(opening, i, kind, threads, progress);
      },
      [&](uint64_t /*i*/, fs::path path) { paths.push_back(std::move(path)); });
  return paths;
}

void CheckIdxIsFree(const fs::path& data, const char* other_extension) {
  const fs::path other = fs::path(data).replace_extension(other_extension);
  if (other != data && PathExists(other) && PathExists(IdxPath(data))) {
    throw UsageError(fmt::format("{} is the index of {}; use another name",
                                 Printable(IdxPath(data).native()), Printable(other.native())));
  }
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
