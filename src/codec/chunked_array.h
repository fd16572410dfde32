// An array of any length, stored as sealed chunks and a directory of where each ends, so that a
// range of values costs its own chunks alone. See docs/codec-format.md.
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

// Const methods may run on many threads at once, and throw DataError for what is damaged.
class ChunkedArray {
 public:
  // Reads a header. The body lies in `source`, which must outlive this, at the front of `room`;
  // it is taken off that range. Throws DataError.
  ChunkedArray(ByteCursor& header, size_t value_size, const Source& source, Range& room);
  ChunkedArray(ChunkedArray&&) noexcept;
  ~ChunkedArray();

  [[nodiscard]] const std::string& name() const { return source_->name(); }
  [[nodiscard]] uint64_t size() const { return header_.values; }
  [[nodiscard]] const ArrayHeader& header() const { return header_; }
  [[nodiscard]] size_t value_size() const { return value_size_; }
  // Where the directory starts in the source. The chunks follow it.
  [[nodiscard]] uint64_t directory_start() const { return directory_start_; }
  // Null if there is none.
  [[nodiscard]] const ChunkedArray* dictionary() const;

  // These say that values will soon be read. PlanChunks() reads what PlanDirectory() adds.
  void PlanDirectory(Range values, ReadPlan& plan) const;
  void PlanChunks(Range values, CodecScratch& scratch, ReadPlan& plan) const;
  void PlanAll(ReadPlan& plan) const;

  // Appends those values. It is a DataError if they are out of range.
  void Read(Range values, CodecScratch& scratch, Buffer& out) const;
  // Writes values that are in range to memory that is aligned for them.
  void Decode(Range values, CodecScratch& scratch, std::byte* out) const;

  // The steps of that, for ArrayGather.
  struct ChunkPart {
    uint64_t chunk;
    Range place;   // of the chunk, in the source
    size_t count;  // of its values
    Range wanted;  // among them
  };
  void CheckRange(Range values) const {
    if (values.begin > values.end || values.end > size()) [[unlikely]]
      ThrowOutOfRange(values);
  }
  // Takes those in one chunk off the front of `values`, which are in range and not empty.
  ChunkPart TakePart(Range& values, CodecScratch& scratch) const;
  void PrefetchAddress(const ChunkPart& part) const;
  void PrefetchHead(const ChunkPart& part) const;
  void PrefetchRest(const ChunkPart& part) const;
  void ReadPart(const ChunkPart& part, CodecScratch& scratch, Buffer& out) const;
  // Whether those values are read sooner by runs of parts, each with ReadUnmapped().
  [[nodiscard]] bool PrefersRuns(Range values) const;
  // For parts whose chunks lie end to end: one positioned read, even if the source is mapped.
  void ReadUnmapped(std::span<const ChunkPart> parts, CodecScratch& scratch, Buffer& out) const;

 private:
  struct Table;

  ChunkedArray(const ArrayHeader& own, ByteCursor& header, size_t value_size, const Source& source,
               Range& room);

  [[nodiscard]] std::span<const uint32_t> Ends(CodecScratch& scratch) const;
  [[nodiscard]] ChunkPart FindByEnds(uint64_t value, CodecScratch& scratch) const;
  [[nodiscard]] ChunkPart FindRaw(uint64_t value) const;
  [[nodiscard]] ChunkPart RestOfAligned(uint64_t chunk, Range held, uint64_t value) const;
  [[nodiscard]] Range ChunkBytes(uint64_t chunk, CodecScratch& scratch) const;
  [[nodiscard]] List Entries(CodecScratch& scratch) const;
  // The chunk without its seal. These throw errors that have no location yet.
  [[nodiscard]] ByteSpan CheckedList(const ChunkPart& part, CodecScratch& scratch) const;
  void DecodeList(ByteSpan list, const ChunkPart& part, const List& entries, CodecScratch& scratch,
                  std::byte* out) const;
  void AppendFrom(ByteSpan list, const ChunkPart& part, const List& entries, CodecScratch& scratch,
                  Buffer& out) const;
  [[noreturn]] void ThrowOutOfRange(Range values) const;

  const Source* source_;
  size_t value_size_;
  ArrayHeader header_;
  uint64_t directory_start_ = 0;
  uint64_t chunks_start_ = 0;
  std::unique_ptr<Table> dictionary_;
  std::unique_ptr<Table> ends_;
  CheckedSet checked_;
};

}  // namespace headrace
