#include "varlen/file.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/byte_cursor.h"
#include "base/crc.h"
#include "base/text.h"
#include "column/types.h"
#include "headrace/error.h"
#include "io/paths.h"

namespace headrace {
namespace {

constexpr std::string_view kMagic = "\x89HRV\r\n\x1a\n";
constexpr uint32_t kVersion = 1;
constexpr size_t kIdentitySize = kMagic.size() + 2 * sizeof(uint32_t) + kChecksumSize;
constexpr size_t kWordsPosition = 64;
constexpr size_t kSegmentFieldsSize = 3 * sizeof(uint64_t) + kChecksumSize;

// Packs a count and its checksum into one word, since only a word is stored atomically.
uint64_t CountWord(uint64_t count) {
  return count | uint64_t{Crc32c(std::as_bytes(std::span(&count, 1)))} << 40;
}

uint64_t CountOf(uint64_t word, std::string_view what) {
  const uint64_t count = word & VarLenFile::kMostRows;
  if (word != CountWord(count))
    throw DataError(fmt::format("the count of {} fails its check; the file is damaged", what));
  return count;
}

DataError CutShort(uint64_t size, uint64_t position) {
  return DataError({.offset = position},
                   fmt::format("the file ends too soon, after {}", Counted(size, "byte")));
}

DType ReadIdentity(const MappedFile& file) {
  std::array<std::byte, kIdentitySize> bytes{};
  if (!file.Read(0, bytes) || !AsText(bytes).starts_with(kMagic))
    throw DataError("this is not the file of a VarLenArray");
  ByteCursor in(StripChecksum(bytes, 0, "the header").subspan(kMagic.size()));
  if (const auto version = in.Read<uint32_t>("the version"); version != kVersion) {
    throw DataError(fmt::format("the file has version {}, and this headrace reads only version {}",
                                version, kVersion));
  }
  const auto code = in.Read<uint32_t>("the dtype");
  if (code < static_cast<uint32_t>(DType::kBool) || code > static_cast<uint32_t>(DType::kBytes))
    throw DataError(fmt::format("the header has an unknown dtype, {}", code));
  if (file.Size() < VarLenFile::kHeaderSize) throw CutShort(file.Size(), 0);
  return static_cast<DType>(code);
}

}  // namespace

// The part of the header that changes. It is one cache line and within one sector, so its stores
// reach the disk in their order.
struct VarLenFile::Words {
  std::atomic<uint64_t> segments;
  std::atomic<uint64_t> rows;
  // `turn` is odd while a row is being overwritten. The three words after it then say which row,
  // and where a spare copy of its new values lies.
  std::atomic<uint64_t> turn;
  std::atomic<uint64_t> row;
  std::atomic<uint64_t> spare_position;
  std::atomic<uint64_t> spare_crc;
};
static_assert(std::atomic<uint64_t>::is_always_lock_free);

VarLenFile::Words& VarLenFile::words() const {
  return *reinterpret_cast<Words*>(header_.get() + kWordsPosition);
}

VarLenFile::VarLenFile(const std::filesystem::path& path, DType dtype)
    : file_(path, MappedFile::Access::kCreate), dtype_(dtype) {
  try {
    file_.Reserve(0, kHeaderSize);
    header_ = file_.Map(0, kHeaderSize);
  } catch (...) {
    TryRemove(path);
    throw;
  }
  words().segments = words().rows = CountWord(0);
  Buffer identity;
  identity.Append(AsBytes(kMagic));
  identity.AppendValue(kVersion);
  identity.AppendValue(static_cast<uint32_t>(dtype));
  AppendChecksum(0, 0, identity);
  std::ranges::copy(identity.bytes(), header_.get());
}

VarLenFile::VarLenFile(const std::filesystem::path& path, bool writable)
    : file_(path, writable ? MappedFile::Access::kWrite : MappedFile::Access::kRead),
      dtype_(ReadIdentity(file_)),
      header_(file_.Map(0, kHeaderSize)) {}

VarLenSegment VarLenFile::ReadSegmentHeader(uint64_t position, uint64_t number) const {
  std::array<std::byte, kSegmentFieldsSize> bytes{};
  if (!file_.Read(position, bytes)) throw CutShort(file_.Size(), position);
  ByteCursor in(StripChecksum(bytes, number, "a segment's header"));
  VarLenSegment segment{.memory = {}, .in_file = true, .position = position};
  segment.size = in.Read<uint64_t>("a size");
  segment.first_row = in.Read<uint64_t>("a row");
  segment.first_offset = in.Read<uint64_t>("an offset");
  if (segment.size == 0 || segment.size % kHeaderSize != 0)
    throw DataError(fmt::format("a segment cannot have {}", Counted(segment.size, "byte")));
  if (segment.size > file_.Size() - position) throw CutShort(file_.Size(), position);
  return segment;
}

VarLenFile::Content VarLenFile::Load() {
  // The counts are read in the opposite order to Commit()'s stores, so that the segments cover the
  // rows.
  Content content{CountOf(words().rows, "rows"), {}};
  const uint64_t count = CountOf(words().segments, "segments");
  // Returns the offset at which the rows before `row` end. Throws DataError if the segments so far
  // cannot hold those rows.
  const auto offset_of = [&](uint64_t row) -> uint64_t {
    if (content.segments.empty() && row == 0) return 0;
    const VarLenSegment* last = content.segments.empty() ? nullptr : &content.segments.back();
    if (last == nullptr || row < last->first_row || !last->Holds(row, last->first_offset))
      throw DataError("the rows do not fit their segments; the file is damaged");
    return row == last->first_row ? last->first_offset : last->Find(row - 1).end;
  };

  uint64_t position = kHeaderSize;
  try {
    while (content.segments.size() < count) {
      VarLenSegment segment = ReadSegmentHeader(position, content.segments.size());
      if (segment.first_row > content.rows) break;
      if (segment.first_offset != offset_of(segment.first_row))
        throw DataError("a segment does not start where the last one ends; the file is damaged");
      segment.memory = file_.Map(position, segment.size);
      position += segment.size;
      content.segments.push_back(std::move(segment));
    }
    offset_of(content.rows);
  } catch (const DataError& error) {
    throw error.Within({.offset = position});
  }
  if (!IsWriter()) return content;

  file_.Reserve(0, position);  // a copy of the file may have holes
  Recover(content);
  Commit(content.segments.size(), content.rows);
  file_.Truncate(position);
  return content;
}

void VarLenFile::Recover(const Content& content) {
  if (words().turn % 2 == 0) return;
  if (const uint64_t row = words().row; row < content.rows) {
    try {
      const VarLenSegment& segment = SegmentOf(content.segments, row);
      const Range range = segment.Find(row);
      segment.Overwrite(row, range.begin, Read(segment, row, range).bytes);
    } catch (const DataError&) {  // NOLINT(*-empty-catch): reading that row will report it
    }
  }
  ++words().turn;
}

void VarLenFile::Add(VarLenSegment& segment, uint64_t number) {
  file_.Reserve(segment.position, segment.size);
  segment.memory = file_.Map(segment.position, segment.size);
  Buffer header;
  header.AppendValue(segment.size);
  header.AppendValue(segment.first_row);
  header.AppendValue(segment.first_offset);
  AppendChecksum(0, number, header);
  std::ranges::copy(header.bytes(), segment.memory.get());
}

void VarLenFile::Commit(uint64_t segments, uint64_t rows) {
  file_.Sync();
  if (words().segments == CountWord(segments) && words().rows == CountWord(rows)) return;
  words().segments = CountWord(segments);
  words().rows = CountWord(rows);
  file_.Sync();
}

VarLenRow VarLenFile::Read(const VarLenSegment& segment, uint64_t row, Range range) const {
  if (range.begin % SizeOf(dtype_) != 0 || range.end % SizeOf(dtype_) != 0)
    throw DataError("the row splits a value; the file is damaged");
  const ByteSpan bytes(segment.At(range.begin), range.size());
  while (true) {
    const uint64_t turn = words().turn;
    const uint32_t stored = segment.StoredCrc(row);
    const uint32_t computed = VarLenRowCrc(row, bytes);
    if (computed == stored) return {bytes, segment.memory};
    // The writer is overwriting this row, or died doing so, so try the spare copy.
    if (turn % 2 == 1 && words().row == row) {
      const auto spare = std::make_shared<Buffer>();
      spare->Resize(bytes.size());
      if (file_.Read(words().spare_position, spare->As<std::byte>()) &&
          VarLenRowCrc(row, spare->bytes()) == words().spare_crc)
        return {spare->bytes(), spare};
    }
    std::atomic_thread_fence(std::memory_order_acquire);
    if (words().turn == turn) CheckCrc(computed, stored, "the row's");
  }
}

void VarLenFile::Replace(const VarLenSegment& segment, uint64_t row, uint64_t offset,
                         ByteSpan spare, uint64_t spare_position) {
  words().row = row;
  words().spare_position = spare_position;
  words().spare_crc = VarLenRowCrc(row, spare);
  ++words().turn;
  segment.Overwrite(row, offset, spare);
  ++words().turn;
}

const VarLenSegment& SegmentOf(const std::vector<VarLenSegment>& segments, uint64_t row) {
  return *(std::ranges::upper_bound(segments, row, {}, &VarLenSegment::first_row) - 1);
}

}  // namespace headrace
