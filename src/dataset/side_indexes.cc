#include "dataset/side_indexes.h"

#include <algorithm>

#include "base/progress.h"
#include "base/text.h"
#include "dataset/by_file.h"
#include "dataset/formats.h"
#include "dataset/megatron_sidecar.h"
#include "dataset/record_table.h"
#include "io/outputs.h"
#include "io/paths.h"
#include "records/mxnet_index.h"

namespace headrace {
namespace {

void ForEachRecord(const RecordFile& file,
                   const std::function<void(const RecordBlock::Record&, ByteSpan payload)>& visit) {
  BlockReader blocks({&file, 1}, 1);
  while (const std::shared_ptr<RecordBlock> block = blocks.Next({.bytes = 256 << 10})) {
    CheckInterrupt();
    block->Unwrap(*file.framing);
    for (size_t i = 0; i < block->records.size(); ++i) visit(block->records[i], block->payloads[i]);
  }
}

bool HasRightIdx(RecordFile file, unsigned threads, ProgressMeter& progress) {
  file.ignores_sidecar = true;
  try {
    FileIndex::Build(file, threads, progress);
    return true;
  } catch (const DataError&) {
    return false;
  }
}

std::filesystem::path WriteSideIndex(const RecordFile& file, IndexKind kind, unsigned threads,
                                     ProgressMeter& progress) {
  if (kind == IndexKind::kSidecar) {
    FileIndex::WriteSidecar(file, threads, progress);
    return SidecarPath(file.name());
  }
  // DALI reads RecordIO through MXNet's index.
  if (file.is_compressed() || (kind == IndexKind::kMxnet && !file.is_recordio())) {
    throw UsageError(Printable(file.name()) + (kind == IndexKind::kDali
                                                   ? " is compressed, which DALI cannot read"
                                                   : " is not RecordIO"));
  }
  std::filesystem::path path =
      file.is_recordio() ? IdxPath(file.name()) : std::filesystem::path(file.name() + ".idx");
  if (file.is_recordio()) {
    CheckIdxIsFree(file.name(), ".bin");
    if (PathExists(path) && HasRightIdx(file, threads, progress))
      return path;  // its keys may be nowhere else
  }
  Outputs outputs({file.source->path()});
  Sink& sink = outputs.Add(path);
  MxnetIndexWriter mxnet(sink);
  ForEachRecord(file, [&](const RecordBlock::Record& record, ByteSpan payload) {
    progress.Advance(record.size);
    if (file.is_recordio()) return mxnet.Add(payload, record.offset);
    sink.Write(AsBytes(fmt::format("{} {}\n", record.offset, record.size)));
  });
  mxnet.Finish();
  outputs.Commit();
  return path;
}

}  // namespace

std::vector<std::filesystem::path> WriteSideIndexes(const std::vector<std::filesystem::path>& data,
                                                    IndexKind kind, const OpenOptions& options) {
  Opening opening(Discover(data, options.split), options);
  opening.ignores_sidecars = true;
  const std::shared_ptr<const Table> table = OpenTable(std::move(opening));
  const Opening& opened = table->opening();
  const auto* records = dynamic_cast<const RecordTable*>(table.get());
  if (records == nullptr && (opened.options.format != "megatron" || kind != IndexKind::kSidecar))
    throw UsageError(fmt::format("the format {} has no such index", opened.options.format));

  ProgressMeter progress("indexing", ProgressUnit::kBytes, opened.bytes());
  std::vector<uint64_t> sizes;
  for (const auto& file : opened.files) sizes.push_back(file->size());
  std::vector<std::filesystem::path> paths;
  ForEachFile(
      sizes, opened.threads(),
      [&](uint64_t i) {
        return records != nullptr && records->records().files()[i].is_compressed();
      },
      [&](uint64_t i, unsigned threads) {
        return records != nullptr
                   ? WriteSideIndex(records->records().files()[i], kind, threads, progress)
                   : WriteMegatronSidecar(*opened.files[i], threads, progress);
      },
      [&](uint64_t /*i*/, std::filesystem::path path) { paths.push_back(std::move(path)); });
  return paths;
}

void CheckIdxIsFree(const std::filesystem::path& data, const char* other_extension) {
  const std::filesystem::path other =
      std::filesystem::path(data).replace_extension(other_extension);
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
