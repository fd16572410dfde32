// An array of any length, stored as checksummed chunks and a directory of where each ends, so that
// reading a range of values touches only its own chunks. See docs/internals/codec-format.md.
#pragma once

#include <memory>

#include "base/checked_set.h"
#include "base/lazy.h"
#include "codec/array_header.h"
#include "codec/encoding.h"
#include "codec/scratch.h"
#include "io/source.h"

namespace headrace {

class ReadPlan;
struct ZstdDictionary;

// Reads a stored array. Const methods may run on many threads at once, and throw DataError for
// damaged bytes.
class ChunkedArray {
 public:
  // Reads the array's header from `header`. Its body lies at the front of `room`, a range of
  // `source`, and is taken off that range. `source` must outlive the array. `salt` is the
  // writer's ArrayInput::salt. Throws DataError.
  ChunkedArray(ByteCursor& header, size_t value_size, const Source& source, Range& room,
               uint32_t salt = 0);
  ChunkedArray(ChunkedArray&&) noexcept;
  ~ChunkedArray();

  [[nodiscard]] const std::string& name() const { return source_->name(); }
  [[nodiscard]] uint64_t size() const { return header_.values; }
  [[nodiscard]] const ArrayHeader& header() const { return header_; }
  [[nodiscard]] size_t value_size() const { return value_size_; }
  // Returns the offset of the directory in the source. The chunks follow it.
  [[nodiscard]] uint64_t directory_start() const { return directory_start_; }
  // Returns the array's dictionary, or null if it has none.
  [[nodiscard]] const ChunkedArray* dictionary() const;

  // Adds to `plan` the bytes that locate `values`: directory entries, or an aligned array's ends.
  void PlanDirectory(Range values, ReadPlan& plan) const;
  // Adds to `plan` the chunks that hold `values`. It reads the bytes that PlanDirectory() adds, so
  // fetch those first.
  void PlanChunks(Range values, CodecScratch& scratch, ReadPlan& plan) const;
  // Adds to `plan` the whole directory and every chunk.
  void PlanAll(ReadPlan& plan) const;

  // Appends `values` to `out`. Throws DataError if they are out of range.
  void Read(Range values, CodecScratch& scratch, Buffer& out) const;
  // Writes `values`, which must be in range, to `out`, which must be aligned for them.
  void Decode(Range values, CodecScratch& scratch, std::byte* out) const;

  // The values that a read wants from one chunk. This and the methods below are the steps of
  // Read(), which ArrayGather interleaves.
  struct ChunkPart {
    uint64_t chunk;
    Range place;   // the chunk's bytes in the source
    size_t count;  // how many values the chunk holds
    Range wanted;  // which of them to decode, counted from the chunk's first
  };
  void CheckRange(Range values) const {
    if (values.begin > values.end || values.end > size()) [[unlikely]]
      ThrowOutOfRange(values);
  }
  // Takes the values that lie in one chunk off the front of `values`, which must be in range and
  // not empty.
  ChunkPart TakePart(Range& values, CodecScratch& scratch) const;
  // The three stages of prefetching a part, in order: its chunk's first byte, which loads the TLB;
  // the chunk's head; and the bytes of the wanted values, or all of an unchecked chunk. They do
  // nothing unless the source is in memory.
  void PrefetchAddress(const ChunkPart& part) const;
  void PrefetchHead(const ChunkPart& part) const;
  void PrefetchRest(const ChunkPart& part) const;
  // Appends the part's wanted values to `out`.
  void ReadPart(const ChunkPart& part, CodecScratch& scratch, Buffer& out) const;
  // Whether ReadUnmapped() on runs of parts reads `values` faster than ReadPart() on each.
  [[nodiscard]] bool PrefersRuns(Range values) const;
  // Appends the values of `parts`, whose chunks must lie end to end. It makes one positioned read,
  // even if the source is mapped.
  void ReadUnmapped(std::span<const ChunkPart> parts, CodecScratch& scratch, Buffer& out) const;

 private:
  struct Table;

  ChunkedArray(const ArrayHeader& own, ByteCursor& header, size_t value_size, const Source& source,
               Range& room, uint32_t salt);

  [[nodiscard]] std::span<const uint32_t> Ends(CodecScratch& scratch) const;
  // FindByEnds() and FindRaw() return the part from `value` to the end of its chunk, in an aligned
  // array with and without ends.
  [[nodiscard]] ChunkPart FindByEnds(uint64_t value, CodecScratch& scratch) const;
  [[nodiscard]] ChunkPart FindRaw(uint64_t value) const;
  [[nodiscard]] ChunkPart RestOfAligned(uint64_t chunk, Range held, uint64_t value) const;
  [[nodiscard]] Range ChunkBytes(uint64_t chunk, CodecScratch& scratch) const;
  // The decoded dictionary, of either kind or of none.
  struct Shared {
    List entries;
    const ZstdDictionary* zstd = nullptr;
  };
  [[nodiscard]] Shared LoadShared(CodecScratch& scratch) const;
  // Verifies the part's chunk, and returns it without its checksum. Its errors have no location
  // yet.
  [[nodiscard]] ByteSpan CheckedList(const ChunkPart& part, CodecScratch& scratch) const;
  // DecodeList() writes the wanted values of a verified chunk to `out`, and AppendFrom() appends
  // them. Their errors have no location yet.
  void DecodeList(ByteSpan list, const ChunkPart& part, const Shared& shared, CodecScratch& scratch,
                  std::byte* out) const;
  void AppendFrom(ByteSpan list, const ChunkPart& part, const Shared& shared, CodecScratch& scratch,
                  Buffer& out) const;
  [[noreturn]] void ThrowOutOfRange(Range values) const;

  const Source* source_;
  size_t value_size_;
  uint32_t salt_;
  ArrayHeader header_;
  uint64_t directory_start_ = 0;
  uint64_t chunks_start_ = 0;
  std::unique_ptr<Table> dictionary_;
  std::unique_ptr<Table> ends_;
  CheckedSet checked_;
};

}  // namespace headrace
