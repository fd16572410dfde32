#include "codec/chunked_array.h"

#include <algorithm>

#include "base/bulk_append.h"
#include "base/crc.h"
#include "base/text.h"
#include "codec/decoder.h"
#include "codec/encodings/split.h"
#include "codec/encodings/zstd.h"
#include "headrace/error.h"
#include "io/read_plan.h"

namespace headrace {
namespace {

constexpr uint64_t kLineSize = 64;
constexpr uint64_t kHeadSize = 6 * kLineSize;
constexpr const char* kChunksMissValues = "an aligned array's chunks do not hold its values";

// Prefetches `part` of `bytes`, up to 4 kB. The CPU's own prefetcher finds the rest of a longer
// range.
void Prefetch(ByteSpan bytes, Range part) {
  constexpr uint64_t kMost = 4096;
  const uint64_t end = std::min({part.end, part.begin + kMost, bytes.size()});
  if (part.begin >= end) return;
  for (uint64_t at = part.begin; at < end; at += kLineSize) __builtin_prefetch(&bytes[at]);
  __builtin_prefetch(&bytes[end - 1]);
  asm volatile("");  // GCC drops the calls of a function that does nothing but prefetch
}

// Calls `decode`, and adds the file and offset of the part's chunk to a DataError that it throws.
template <class Decode>
void LocatingErrors(const ChunkedArray& array, const ChunkedArray::ChunkPart& part, Decode decode) {
  try {
    decode();
  } catch (const DataError& error) {
    throw error.Within({array.name(), part.place.begin});
  }
}

}  // namespace

// A small array that is decoded whole at its first use.
struct ChunkedArray::Table {
  explicit Table(ChunkedArray array) : stored(std::move(array)) {}

  [[nodiscard]] Buffer Decode(CodecScratch& scratch) const {
    Buffer values;
    stored.Read({0, stored.size()}, scratch, values);
    return values;
  }

  ChunkedArray stored;
  Lazy<Buffer> decoded;
  Lazy<ZstdDictionary> prepared;  // takes the place of `decoded` for a zstd dictionary
};

ChunkedArray::ChunkedArray(ByteCursor& header, size_t value_size, const Source& source, Range& room,
                           uint32_t salt)
    : ChunkedArray(ArrayHeader::Read(header, /*may_be_aligned=*/true), header, value_size, source,
                   room, salt) {}

ChunkedArray::ChunkedArray(const ArrayHeader& own, ByteCursor& header, size_t value_size,
                           const Source& source, Range& room, uint32_t salt)
    : source_(&source), value_size_(value_size), salt_(salt), header_(own) {
  if (header_.has_dictionary) {
    const ArrayHeader entries = ArrayHeader::Read(header);
    if (entries.has_dictionary || entries.values > std::min(header_.values, kMaxDictionarySize)) {
      throw DataError("an array's dictionary is too large, or has one of its own");
    }
    dictionary_ =
        std::make_unique<Table>(ChunkedArray(entries, header, value_size, source, room, salt));
  }
  if (header_.body_size() > room.size()) {
    throw DataError(fmt::format("an array takes {}, but only {} are left",
                                Counted(header_.body_size(), "byte"), room.size()));
  }
  directory_start_ = room.begin;
  chunks_start_ = room.begin + header_.directory_size();
  room.begin += header_.body_size();
  if (header_.has_ends()) {
    const ArrayHeader ends = ArrayHeader::Read(header);
    if (ends.has_dictionary || ends.values != header_.chunks() || header_.values > UINT32_MAX)
      throw DataError("an aligned array does not have one plain end for each chunk");
    ends_ =
        std::make_unique<Table>(ChunkedArray(ends, header, sizeof(uint32_t), source, room, salt));
  } else if (header_.is_aligned() &&
             (header_.chunk_values < kMaxChunkOverhead + value_size || size() == 0 ||
              FindRaw(size() - 1).chunk + 1 != header_.chunks())) {
    throw DataError(kChunksMissValues);
  }
  if (source.memory() != nullptr) checked_ = CheckedSet(header_.chunks());
}

ChunkedArray::ChunkedArray(ChunkedArray&&) noexcept = default;
ChunkedArray::~ChunkedArray() = default;

const ChunkedArray* ChunkedArray::dictionary() const {
  return dictionary_ ? &dictionary_->stored : nullptr;
}

std::span<const uint32_t> ChunkedArray::Ends(CodecScratch& scratch) const {
  const auto decode = [&] {
    Buffer ends = ends_->Decode(scratch);
    const auto is_misfit = [](uint32_t start, uint32_t end) {
      return end <= start || end - start > UINT16_MAX;
    };
    const std::span<const uint32_t> list = ends.As<uint32_t>();
    if (is_misfit(0, list.front()) || list.back() != size() ||
        std::ranges::adjacent_find(list, is_misfit) != list.end()) {
      throw DataError({name(), directory_start_}, kChunksMissValues);
    }
    return ends;
  };
  return ends_->decoded.Get(decode).As<uint32_t>();
}

// Returns the part of an aligned chunk from `value` to its end. `held` is the range of the array's
// values that the chunk holds.
ChunkedArray::ChunkPart ChunkedArray::RestOfAligned(uint64_t chunk, Range held,
                                                    uint64_t value) const {
  const uint64_t end = header_.chunk_values + chunk * kDiskPage;
  const Range place{chunks_start_ + (chunk == 0 ? 0 : end - kDiskPage),
                    chunks_start_ + std::min(end, header_.chunks_size)};
  return {chunk, place, held.size(), {value - held.begin, held.size()}};
}

ChunkedArray::ChunkPart ChunkedArray::FindRaw(uint64_t value) const {
  const uint64_t in_first = RawCapacity(header_.chunk_values, value_size_);
  if (value < in_first) return RestOfAligned(0, {0, std::min(in_first, size())}, value);
  const uint64_t in_each = RawCapacity(kDiskPage, value_size_);
  const uint64_t first = value - (value - in_first) % in_each;
  return RestOfAligned(1 + (value - in_first) / in_each, {first, std::min(first + in_each, size())},
                       value);
}

ChunkedArray::ChunkPart ChunkedArray::FindByEnds(uint64_t value, CodecScratch& scratch) const {
  const std::span<const uint32_t> ends = Ends(scratch);
  // Chunks hold about equally many values, so the right one is nearly always among the few ends
  // around a linear guess, which share a cache line.
  constexpr size_t kNear = 16;
  const uint64_t guess = value * ends.size() / size();
  uint64_t chunk = guess - std::min<uint64_t>(guess, kNear / 2);
  if (chunk + kNear <= ends.size() && (chunk == 0 || ends[chunk] <= value) &&
      ends[chunk + kNear - 1] > value) {
    uint32_t passed = 0;
    for (const uint32_t end : ends.subspan(chunk).first<kNear>())
      passed += end <= static_cast<uint32_t>(value) ? 1 : 0;
    chunk += passed;
  } else {
    chunk = static_cast<uint64_t>(std::ranges::upper_bound(ends, value) - ends.begin());
  }
  return RestOfAligned(chunk, {chunk == 0 ? 0 : ends[chunk - 1], ends[chunk]}, value);
}

// The directory needs no checksum of its own: a wrong entry frames bytes that fail the chunk's
// checksum.
Range ChunkedArray::ChunkBytes(uint64_t chunk, CodecScratch& scratch) const {
  const size_t size = header_.entry_size;
  const size_t entries = chunk == 0 ? 1 : 2;
  const ByteSpan bytes = source_->View(directory_start_ + (chunk + 1 - entries) * size,
                                       entries * size, scratch.fetched);
  Range range;
  for (size_t i = 0; i < size; ++i) {
    if (chunk > 0) range.begin |= static_cast<uint64_t>(bytes[i]) << (8 * i);
    range.end |= static_cast<uint64_t>(bytes.last(size)[i]) << (8 * i);
  }
  if (range.begin > range.end || range.size() < kChecksumSize || range.end > header_.chunks_size) {
    throw DataError({source_->name(), directory_start_ + chunk * size},
                    "a chunk's directory entry is out of range; the file is damaged");
  }
  return {chunks_start_ + range.begin, chunks_start_ + range.end};
}

void ChunkedArray::PlanDirectory(Range values, ReadPlan& plan) const {
  if (values.begin >= values.end || values.end > size()) return;
  if (header_.is_aligned()) {
    if (ends_ && ends_->decoded.peek() == nullptr) ends_->stored.PlanAll(plan);
    return;
  }
  // Read whole stretches of the directory, which will serve later rows too.
  constexpr uint64_t kStretch = 16 << 10;
  const uint64_t first = std::max<uint64_t>(values.begin / header_.chunk_values, 1) - 1;
  const uint64_t end = CeilDiv(values.end, header_.chunk_values) * header_.entry_size;
  plan.Add(*source_,
           {directory_start_ + first * header_.entry_size / kStretch * kStretch,
            std::min(directory_start_ + CeilDiv(end, kStretch) * kStretch, chunks_start_)});
}

void ChunkedArray::PlanChunks(Range values, CodecScratch& scratch, ReadPlan& plan) const {
  if (values.begin >= values.end || values.end > size()) return;
  Range last{values.end - 1, values.end};
  plan.Add(*source_, {TakePart(values, scratch).place.begin, TakePart(last, scratch).place.end});
}

void ChunkedArray::PlanAll(ReadPlan& plan) const {
  plan.Add(*source_, {directory_start_, directory_start_ + header_.body_size()});
}

void ChunkedArray::ThrowOutOfRange(Range values) const {
  throw DataError({source_->name(), directory_start_},
                  fmt::format("a row needs values {} to {} of an array of {}", values.begin,
                              values.end, size()));
}

void ChunkedArray::Read(Range values, CodecScratch& scratch, Buffer& out) const {
  CheckRange(values);
  // The output grows one checked chunk at a time, whatever size the header claims.
  while (values.size() > 0) ReadPart(TakePart(values, scratch), scratch, out);
}

inline void ChunkedArray::DecodeList(ByteSpan list, const ChunkPart& part, const Shared& shared,
                                     CodecScratch& scratch, std::byte* out) const {
  ListDecoder::DecodeChunk(list, {value_size_, part.count, part.wanted, out}, shared.entries,
                           scratch, header_.is_aligned(), shared.zstd);
}

void ChunkedArray::Decode(Range values, CodecScratch& scratch, std::byte* out) const {
  while (values.size() > 0) {
    const ChunkPart part = TakePart(values, scratch);
    const Shared shared = LoadShared(scratch);
    LocatingErrors(*this, part,
                   [&] { DecodeList(CheckedList(part, scratch), part, shared, scratch, out); });
    out += part.wanted.size() * value_size_;
  }
}

ChunkedArray::ChunkPart ChunkedArray::TakePart(Range& values, CodecScratch& scratch) const {
  if (header_.is_aligned()) {
    ChunkPart part = ends_ ? FindByEnds(values.begin, scratch) : FindRaw(values.begin);
    part.wanted.end = std::min(part.wanted.end, part.wanted.begin + values.size());
    values.begin += part.wanted.size();
    return part;
  }
  const uint64_t chunk = values.begin / header_.chunk_values;
  const uint64_t first = chunk * header_.chunk_values;
  const uint64_t count = std::min<uint64_t>(header_.chunk_values, size() - first);
  const Range wanted{values.begin - first, std::min(count, values.end - first)};
  values.begin += wanted.size();
  return {chunk, ChunkBytes(chunk, scratch), count, wanted};
}

void ChunkedArray::PrefetchAddress(const ChunkPart& part) const {
  if (source_->memory() != nullptr) Prefetch({source_->memory() + part.place.begin, 1}, {0, 1});
}

void ChunkedArray::PrefetchHead(const ChunkPart& part) const {
  if (source_->memory() == nullptr) return;
  const ByteSpan chunk(source_->memory() + part.place.begin, part.place.size());
  Prefetch(chunk, {0, kHeadSize});
}

void ChunkedArray::PrefetchRest(const ChunkPart& part) const {
  if (source_->memory() == nullptr) return;
  const ByteSpan chunk(source_->memory() + part.place.begin, part.place.size());
  if (!checked_.Has(part.chunk)) {
    Prefetch(chunk, {kHeadSize, chunk.size()});
  } else if (static_cast<EncodingId>(chunk[0]) == EncodingId::kSplit) {
    for (const Range bytes : GuessSplitPlaces(chunk, value_size_, part.count, part.wanted))
      Prefetch(chunk, bytes);
  } else {
    Prefetch(chunk, {chunk.size() * part.wanted.begin / part.count,
                     chunk.size() * part.wanted.end / part.count});
  }
}

ChunkedArray::Shared ChunkedArray::LoadShared(CodecScratch& scratch) const {
  if (!dictionary_) return {{{}, value_size_, false}};
  const auto decode = [&] { return dictionary_->Decode(scratch); };
  if (!header_.is_dictionary_zstd)
    return {{dictionary_->decoded.Get(decode).bytes(), value_size_, false}};
  const auto prepare = [&] {
    try {
      return ZstdDictionary::ForDecompressing(decode().bytes());
    } catch (const DataError& error) {
      throw error.Within({name(), dictionary_->stored.directory_start()});
    }
  };
  return {{{}, value_size_, false}, &dictionary_->prepared.Get(prepare)};
}

ByteSpan ChunkedArray::CheckedList(const ChunkPart& part, CodecScratch& scratch) const {
  const bool stays_put = source_->memory() != nullptr;
  const ByteSpan chunk = source_->View(part.place.begin, part.place.size(), scratch.fetched);
  if (!stays_put || !checked_.Has(part.chunk)) {
    StripChecksum(chunk, salt_ + part.chunk, "chunk");
    if (stays_put) checked_.Add(part.chunk);
  }
  return chunk.first(chunk.size() - kChecksumSize);
}

void ChunkedArray::AppendFrom(ByteSpan list, const ChunkPart& part, const Shared& shared,
                              CodecScratch& scratch, Buffer& out) const {
  const size_t size = part.wanted.size() * value_size_;
  if (header_.is_aligned() && list.size() > part.count * value_size_ &&
      static_cast<EncodingId>(list[0]) == EncodingId::kRaw) {
    return AppendBulk(list.subspan(1 + part.wanted.begin * value_size_, size), out);
  }
  DecodeList(list, part, shared, scratch, out.Extend(size));
}

void ChunkedArray::ReadPart(const ChunkPart& part, CodecScratch& scratch, Buffer& out) const {
  const Shared shared = LoadShared(scratch);
  LocatingErrors(*this, part,
                 [&] { AppendFrom(CheckedList(part, scratch), part, shared, scratch, out); });
}

// Mapping a page for the first time costs more than copying it, and raw values give nothing else
// to do meanwhile.
bool ChunkedArray::PrefersRuns(Range values) const {
  constexpr uint64_t kLong = 16 << 10;
  return source_->memory() == nullptr ||
         (values.size() * value_size_ >= kLong && header_.is_aligned() && !ends_ &&
          &source_->Unmapped() != source_);
}

void ChunkedArray::ReadUnmapped(std::span<const ChunkPart> parts, CodecScratch& scratch,
                                Buffer& out) const {
  const Shared shared = LoadShared(scratch);
  const uint64_t start = parts.front().place.begin;
  const ByteSpan chunks =
      source_->Unmapped().View(start, parts.back().place.end - start, scratch.fetched);
  for (const ChunkPart& part : parts) {
    LocatingErrors(*this, part, [&] {
      const ByteSpan chunk = chunks.subspan(part.place.begin - start, part.place.size());
      AppendFrom(StripChecksum(chunk, salt_ + part.chunk, "chunk"), part, shared, scratch, out);
    });
  }
}

}  // namespace headrace
