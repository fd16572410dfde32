#include "index/record_file.h"

#include "base/text.h"
#include "index/sidecar.h"
#include "io/metered_source.h"

namespace headrace {
namespace {

class LimitedStream final : public Stream {
 public:
  LimitedStream(std::unique_ptr<Stream> inner, uint64_t size)
      : inner_(std::move(inner)), left_(size) {}

  size_t Read(std::span<std::byte> out) override {
    const size_t got =
        left_ == 0 ? 0 : inner_->Read(out.first(std::min<uint64_t>(out.size(), left_)));
    left_ -= got;
    return got;
  }

 private:
  std::unique_ptr<Stream> inner_;
  uint64_t left_;
};

}  // namespace

void Extent::AppendTo(Buffer& out) const {
  for (const uint64_t number : {bytes.begin, bytes.end, records.begin, records.end})
    AppendVarint(number, out);
  point.AppendTo(out);
  AppendVarint(content ? 1 : 0, out);
  if (content) out.AppendValue(*content);
}

Extent Extent::Read(ByteCursor& in) {
  return {
      {in.Varint("an offset"), in.Varint("an offset")},
      {in.Varint("a record"), in.Varint("a record")},
      SeekPoint::Read(in),
      in.VarintUpTo(1, "a flag") == 1 ? std::optional(in.Read<uint64_t>("a hash")) : std::nullopt};
}

bool RecordFile::HasSidecar() const { return !extent && Sidecar::Exists(*source); }

Damage RecordFile::MismatchAsDamage(const DataError& error) const {
  return {name(), source->size(), 0,
          error.location().file == name() ? error.problem() : error.what()};
}

void RecordFile::CheckCount(uint64_t records) const {
  if (extent && records != extent->records.size()) {
    throw DataError({name(), extent->bytes.begin}, "the file has changed since it was split");
  }
  if (declared_records && records != *declared_records && !skip_damage) {
    throw DataError(
        {name()},
        fmt::format("the file has {}, but dataset_info.json says {}; it is cut short or another's",
                    Counted(records, "record"), *declared_records));
  }
}

BlockReader::BlockReader(std::span<const RecordFile> files, size_t recycled, SeekPointSink points)
    : files_(files),
      blocks_(recycled, [] { return std::make_unique<RecordBlock>(); }),
      points_(std::move(points)) {}

void BlockReader::ReportTo(ProgressMeter& meter) {
  uint64_t total = 0;
  for (const RecordFile& file : files_) total += file.source->size();
  // Where in a compressed file an extent ends is not known.
  const bool are_whole =
      std::ranges::none_of(files_, [](auto& file) { return file.extent != nullptr; });
  meter.Expect(ProgressUnit::kBytes, are_whole ? std::optional(total) : std::nullopt);
  meter_ = &meter;
}

std::unique_ptr<Stream> BlockReader::OpenStream(const RecordFile& file) const {
  std::shared_ptr<const Source> source = file.source;
  if (meter_ != nullptr) source = std::make_shared<MeteredSource>(source, *meter_);
  if (!file.extent) return Decompress(source, file.compression, points_);
  const Extent& extent = *file.extent;
  if (points_ && file.is_compressed()) points_(extent.point);
  std::unique_ptr<Stream> stream = DecompressFrom(source, file.compression, extent.point);
  stream->Skip(extent.bytes.begin - extent.point.position);
  return std::make_unique<LimitedStream>(std::move(stream), extent.bytes.size());
}

std::shared_ptr<RecordBlock> BlockReader::Next(BlockLimits limits) {
  fault_.Rethrow();
  std::shared_ptr<RecordBlock> block = blocks_.Lease();
  block->Clear();
  while (finished_.parts() < files_.size()) {
    const RecordFile& file = files_[finished_.parts()];
    try {
      if (!scanner_) {
        scanner_.emplace(file.name(), *file.framing, OpenStream(file),
                         ScanOptions{file.extent ? file.extent->bytes.begin : 0,
                                     file.first_record(), file.compressed_size(),
                                     file.extent ? Place::Next::kRecord : Place::Next::kFileEnd});
      }
      const size_t before = block->records.size();
      const bool is_full = scanner_->Fill(limits, *block);
      for (const RecordBlock::Record& record : std::span(block->records).subspan(before))
        offsets_.Add(record.offset);
      if (is_full) break;
      file.CheckCount(offsets_.count);
      if (check_end_) check_end_(file, offsets_);
    } catch (const DataError& error) {
      fault_.Capture([&] { throw error.Within({file.name()}); });
      if (limits.bytes != UINT64_MAX && !block->records.empty()) break;
      block->Unwrap(*file.framing);  // an earlier fault is the one to report
      fault_.Rethrow();
    }
    finished_.Add(std::exchange(offsets_, {}).count);
    scanner_.reset();
  }
  return block->records.empty() ? nullptr : block;
}

Location BlockReader::Locate(uint64_t record) const {
  const bool is_finished = record < finished_.total();
  const size_t file =
      is_finished ? finished_.Find(record) : std::min(finished_.parts(), files_.size() - 1);
  return {
      files_[file].name(), {}, record - (is_finished ? finished_[file].begin : finished_.total())};
}

}  // namespace headrace
