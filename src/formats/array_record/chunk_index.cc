#include "formats/array_record/chunk_index.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/threads.h"
#include "payload/wire.h"

namespace headrace {
namespace {

constexpr uint64_t kPostscriptMagic = 0x71930e704fdae05e;

// Returns the varints that a protobuf message has in its fields 1 to 3.
std::array<uint64_t, 3> VarintsOf(ByteSpan message) {
  std::array<uint64_t, 3> values{};
  wire::ForEachField(message, [&](const wire::Field& field) {
    for (uint32_t i = 0; i < values.size(); ++i) {
      if (field.tag == wire::Tag(i + 1, wire::Type::kVarint))
        values[i] = ByteCursor(field.bytes).Varint("a number");
    }
  });
  return values;
}

// Returns the version, the chunk count and the record count from a footer's first record.
std::array<uint64_t, 3> CountsOf(ByteSpan first_record) {
  std::array<uint64_t, 3> counts{};
  wire::ForEachField(first_record, [&](const wire::Field& field) {
    if (field.tag == wire::Tag(1)) counts = VarintsOf(field.bytes);
  });
  return counts;
}

// Reads whole chunks whose sizes are not known.
struct ChunkWalker {
  // Returns the chunk, whose records `decoder` then has if there are any.
  riegeli::Chunk Read(uint64_t offset) {
    CheckInterrupt();
    try {
      const riegeli::Chunk chunk = riegeli::ReadChunk(file, offset, stored, scratch);
      if (chunk.HoldsRecords()) decoder.Decode(chunk);
      return chunk;
    } catch (const DataError& error) {
      throw error.Within({file.name(), offset});
    }
  }

  // Returns whether the last chunk read is a footer with those counts.
  [[nodiscard]] bool IsAtFooter(uint64_t chunks, uint64_t records) const {
    try {
      return decoder.size() == chunks + 1 &&
             CountsOf(decoder[0]) == std::array<uint64_t, 3>{1, chunks, records};
    } catch (const DataError&) {
      return false;
    }
  }

  const Source& file;
  Buffer stored{};
  Buffer scratch{};
  riegeli::ChunkDecoder decoder{};
};

// A writer puts all its records in one form, so the first chunk that has any tells.
void RefuseTransposed(const Source& file) {
  Buffer stored;
  Buffer scratch;
  try {
    for (uint64_t offset = 0; offset < riegeli::kBlockSize;) {
      const riegeli::Chunk chunk = riegeli::ReadChunk(file, offset, stored, scratch);
      offset = chunk.HoldsRecords() ? UINT64_MAX : chunk.end;
    }
  } catch (const riegeli::TransposedError& error) {
    throw error.Within({file.name()});
  } catch (const DataError&) {  // NOLINT(bugprone-empty-catch)
    // Damage is reported where its records are read.
  }
}

[[noreturn]] void ThrowNoFooter() {
  throw DataError(
      "the file has no ArrayRecord footer: it is cut short or damaged, its writer was not closed, "
      "or it is a plain Riegeli file; on_damage=\"skip\" reads the chunks that are whole");
}

uint64_t FindFooter(ChunkWalker& walker) {
  const uint64_t size = walker.file.size();
  if (size < 2 * riegeli::kBlockSize || size % riegeli::kBlockSize != 0) ThrowNoFooter();
  try {
    if (!walker.Read(size - riegeli::kBlockSize).HoldsRecords() || walker.decoder.size() == 0)
      ThrowNoFooter();
  } catch (const DataError&) {
    ThrowNoFooter();  // a file that is cut at a block's end has part of a chunk there
  }
  const auto [offset, magic, unused] = VarintsOf(walker.decoder[0]);
  if (magic != kPostscriptMagic) ThrowNoFooter();
  return offset;
}

}  // namespace

ChunkIndex::ChunkIndex(const Source& file) {
  RefuseTransposed(file);
  try {
    ReadFooter(file);
  } catch (const DataError& error) {
    throw error.Within({file.name()});
  }
}

ChunkIndex::ChunkIndex(const Source& file, std::vector<Damage>& damage) {
  RefuseTransposed(file);
  try {
    ReadFooter(file);
  } catch (const DataError& error) {
    uint64_t end = 0;
    Walk(file, end);
    damage.push_back({file.name(), end, file.size() - end, error.problem()});
    return;
  }
  ChunkWalker walker{file};
  for (size_t chunk = 0; chunk < mean_sizes_.size(); ++chunk) {
    CheckInterrupt();
    const Range bytes = BytesOf(chunk);
    try {
      Decode(chunk, file.View(bytes.begin, bytes.size(), walker.stored), walker.scratch,
             walker.decoder);
    } catch (const DataError& error) {
      damage.push_back({file.name(), bytes.begin, bytes.size(), error.problem()});
      kept_before_lost_.push_back(chunk - kept_before_lost_.size());
      rows_ -= RecordsIn(chunk);
    }
  }
}

void ChunkIndex::ReadFooter(const Source& file) {
  ChunkWalker walker{file};
  const uint64_t footer = FindFooter(walker);
  if (!walker.Read(footer).HoldsRecords() || walker.decoder.size() == 0)
    throw DataError("the postscript does not lead to a footer");
  if (const uint64_t version = CountsOf(walker.decoder[0])[0]; version != 1)
    throw DataError(fmt::format("the footer's version, {}, is unknown", version));
  for (size_t i = 1; i < walker.decoder.size(); ++i) {
    const auto [offset, decoded_size, records] = VarintsOf(walker.decoder[i]);
    // A chunk takes at least a byte for each record.
    if (offset >= footer || records > footer - offset || records_ + records > footer)
      throw DataError("the footer lists a chunk that lies outside the data");
    Add(offset, decoded_size, records);
  }
  if (!walker.IsAtFooter(offsets_.size(), records_))
    throw DataError("the footer's counts do not add up");
  offsets_.push_back(footer);
}

// Leaves `offset` after the last chunk that it takes.
void ChunkIndex::Walk(const Source& file, uint64_t& offset) {
  offsets_.clear();
  mean_sizes_.clear();
  records_ = rows_ = 0;
  ChunkWalker walker{file};
  try {
    while (offset < file.size()) {
      const riegeli::Chunk chunk = walker.Read(offset);
      if (chunk.HoldsRecords() && walker.IsAtFooter(offsets_.size(), records_)) break;
      if (chunk.HoldsRecords()) Add(offset, chunk.decoded_size, chunk.records);
      offset = std::min(chunk.end, file.size());
    }
  } catch (const DataError&) {  // NOLINT(bugprone-empty-catch)
    // The caller reports all that follows as lost.
  }
  offsets_.push_back(offset);
}

void ChunkIndex::Add(uint64_t offset, uint64_t decoded_size, uint64_t records) {
  if (offsets_.empty()) group_size_ = std::max<uint64_t>(records, 1);
  if (!offsets_.empty() && offset <= offsets_.back())
    throw DataError("the footer's chunks are out of order");
  if (records == 0 || records > group_size_ || records_ != offsets_.size() * group_size_)
    throw DataError("the chunks before the last do not all have the same number of records");
  offsets_.push_back(offset);
  mean_sizes_.push_back(
      static_cast<uint32_t>(std::min<uint64_t>(decoded_size / records, UINT32_MAX)));
  rows_ = records_ += records;
}

uint64_t ChunkIndex::RecordsIn(size_t chunk) const {
  return std::min(group_size_, records_ - chunk * group_size_);
}

ChunkIndex::Position ChunkIndex::Find(uint64_t row) const {
  const size_t kept = row / group_size_;
  const auto lost = std::ranges::upper_bound(kept_before_lost_, kept) - kept_before_lost_.begin();
  return {kept + static_cast<size_t>(lost), row % group_size_};
}

void ChunkIndex::Decode(size_t chunk, ByteSpan bytes, Buffer& scratch,
                        riegeli::ChunkDecoder& decoder) const {
  const riegeli::Chunk parsed = riegeli::ParseChunk(bytes, offsets_[chunk], scratch);
  if (!parsed.HoldsRecords() || parsed.records != RecordsIn(chunk))
    throw DataError("the chunk is not the one that the footer lists");
  decoder.Decode(parsed);
}

void CheckEveryHash(const Source& file) {
  ChunkWalker walker{file};
  for (uint64_t offset = 0; offset < file.size();) offset = walker.Read(offset).end;
}

}  // namespace headrace
