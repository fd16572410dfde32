// The blocks and chunks of a Riegeli file, which an ArrayRecord file is. See
// docs/formats/arrayrecord.md. Functions throw DataError with no location.
#pragma once

#include <memory>
#include <vector>

#include "headrace/error.h"
#include "io/source.h"

struct ZSTD_DCtx_s;

namespace headrace::riegeli {

// Every file starts with these bytes, which are the hash of its first block header.
inline constexpr std::string_view kMagic = "\x83\xaf\x70\xd1\x0d\x88\x4a\x3f";
inline constexpr uint64_t kBlockSize = 1 << 16;

// The error for records in the transposed form, which are no damage to skip.
struct TransposedError : DataError {
  TransposedError();
};

struct Chunk {
  // Throws TransposedError.
  [[nodiscard]] bool HoldsRecords() const;

  char type;
  uint64_t records;
  uint64_t decoded_size;  // of all its records
  ByteSpan data;
  uint64_t end;  // where the next chunk starts
};

// Checks every hash of the chunk at `offset`. `bytes` start there, and may go on after the chunk.
// The chunk's data points into them, or into `scratch`.
Chunk ParseChunk(ByteSpan bytes, uint64_t offset, Buffer& scratch);

// Reads the chunk at `offset`, whose size is not known, into `stored`, and parses it.
Chunk ReadChunk(const Source& file, uint64_t offset, Buffer& stored, Buffer& scratch);

// Decompresses the records of one chunk at a time, on one thread.
class ChunkDecoder {
 public:
  ChunkDecoder();

  // `chunk` must hold records. Its data must last as long as they are used.
  void Decode(const Chunk& chunk);
  [[nodiscard]] size_t size() const { return starts_.size() - 1; }
  [[nodiscard]] ByteSpan operator[](size_t record) const {
    return values_.subspan(starts_[record], starts_[record + 1] - starts_[record]);
  }

 private:
  ByteSpan Decompress(std::byte kind, ByteSpan stored, Buffer& out);

  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> zstd_;
  Buffer buffer_;
  ByteSpan values_;
  std::vector<uint64_t> starts_{0};
};

}  // namespace headrace::riegeli
