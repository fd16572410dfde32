#include "records/riegeli.h"

#include <brotli/decode.h>
#include <snappy.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "base/byte_cursor.h"
#include "base/expansion.h"
#include "base/highway_hash.h"
#include "base/text.h"
#include "headrace/error.h"

namespace headrace::riegeli {
namespace {

constexpr uint64_t kBlockHeaderSize = 24;
constexpr uint64_t kChunkHeaderSize = 40;
constexpr uint64_t kLargestChunk = uint64_t{1} << 40;

void CheckHash(ByteSpan bytes, uint64_t stored, std::string_view what) {
  // The key is the text "Riegeli/records\n" twice.
  constexpr HighwayKey kKey = {0x2f696c6567656952, 0x0a7364726f636572, 0x2f696c6567656952,
                               0x0a7364726f636572};
  const uint64_t hash = HighwayHash(kKey, bytes);
  if (hash != stored) {
    throw DataError(fmt::format("{} hash is {:#018x}, expected {:#018x}; the file is damaged", what,
                                hash, stored));
  }
}

// A header starts with the hash of the rest of it.
void CheckHeader(ByteSpan header, std::string_view what) {
  CheckHash(header.subspan(sizeof(uint64_t)), Load<uint64_t>(header.data()), what);
}

uint64_t ToNextBlock(uint64_t offset) { return -offset % kBlockSize; }

// Returns how much of the file `size` bytes of a chunk take from `offset` on, with the block
// headers that interrupt them.
uint64_t StoredSize(uint64_t offset, uint64_t size) {
  const uint64_t beyond = size - std::min(size, ToNextBlock(offset));
  return size + CeilDiv(beyond, kBlockSize - kBlockHeaderSize) * kBlockHeaderSize;
}

// Returns the first `size` bytes of the chunk at `offset`, and checks the block headers among them.
ByteSpan WithoutBlockHeaders(ByteSpan bytes, uint64_t offset, uint64_t size, Buffer& scratch) {
  if (StoredSize(offset, size) > bytes.size())
    throw DataError("a chunk runs past its end; the file is cut short or damaged");
  if (size <= ToNextBlock(offset)) return bytes.first(size);
  scratch.Clear();
  scratch.Append(bytes.first(ToNextBlock(offset)));
  for (uint64_t at = scratch.size(); scratch.size() < size; at += kBlockSize) {
    CheckHeader(bytes.subspan(at, kBlockHeaderSize), "a block header's");
    scratch.Append(bytes.subspan(at + kBlockHeaderSize,
                                 std::min(size - scratch.size(), kBlockSize - kBlockHeaderSize)));
  }
  return scratch.bytes();
}

// Returns the size of a chunk's header and data.
uint64_t SizeOfChunk(ByteSpan bytes, uint64_t offset, Buffer& scratch) {
  const ByteSpan header = WithoutBlockHeaders(bytes, offset, kChunkHeaderSize, scratch);
  CheckHeader(header, "a chunk header's");
  return kChunkHeaderSize + std::min(Load<uint64_t>(&header[8]), kLargestChunk);
}

}  // namespace

TransposedError::TransposedError()
    : DataError(
          "the records are in Riegeli's transposed form, which headrace does not read; write them "
          "with transpose:false") {}

bool Chunk::HoldsRecords() const {
  if (type == 't' && records > 0) throw TransposedError();
  return type == 'r';
}

Chunk ParseChunk(ByteSpan bytes, uint64_t offset, Buffer& scratch) {
  const uint64_t size = SizeOfChunk(bytes, offset, scratch);
  const ByteSpan whole = WithoutBlockHeaders(bytes, offset, size, scratch);
  Chunk chunk{static_cast<char>(whole[24]), Load<uint64_t>(&whole[24]) >> 8,
              Load<uint64_t>(&whole[32]), whole.subspan(kChunkHeaderSize), 0};
  CheckHash(chunk.data, Load<uint64_t>(&whole[16]), "a chunk's");
  // A chunk takes at least a byte for each record, and the next does not start in a block header.
  chunk.end = offset + std::max(StoredSize(offset, size), chunk.records);
  if (const uint64_t in_block = chunk.end % kBlockSize;
      in_block > 0 && in_block <= kBlockHeaderSize)
    chunk.end += kBlockHeaderSize + 1 - in_block;
  return chunk;
}

Chunk ReadChunk(const Source& file, uint64_t offset, Buffer& stored, Buffer& scratch) {
  const auto read = [&](uint64_t size) {
    const uint64_t start = std::min(offset, file.size());
    return file.View(start, std::min(StoredSize(offset, size), file.size() - start), stored);
  };
  return ParseChunk(read(SizeOfChunk(read(kChunkHeaderSize), offset, scratch)), offset, scratch);
}

ChunkDecoder::ChunkDecoder() : zstd_(nullptr, ZSTD_freeDCtx) {}

void ChunkDecoder::Decode(const Chunk& chunk) {
  starts_.resize(1);
  ByteCursor in(chunk.data);
  const auto kind = in.Read<std::byte>("a chunk's compression");
  const ByteSpan sizes = in.Sized("a chunk's sizes");
  if (chunk.records == 1) {
    starts_.push_back(chunk.decoded_size);  // which spares decompressing its size
  } else {
    for (ByteCursor each(Decompress(kind, sizes, buffer_)); !each.empty();)
      starts_.push_back(starts_.back() +
                        each.VarintUpTo(chunk.decoded_size - starts_.back(), "a record's size"));
  }
  values_ = Decompress(kind, in.rest(), buffer_);
  if (size() != chunk.records || starts_.back() != values_.size())
    throw DataError("a chunk's records do not add up to what its header says");
}

ByteSpan ChunkDecoder::Decompress(std::byte kind, ByteSpan stored, Buffer& out) {
  if (kind == std::byte{0}) return stored;
  ByteCursor in(stored);
  const uint64_t size = in.Varint("a decompressed size");
  CheckExpansion(size, stored.size(), "a chunk");
  out.Resize(size);
  const std::string_view packed = AsText(in.rest());
  size_t got = size;
  bool is_sound = false;
  if (kind == std::byte{'z'}) {
    if (!zstd_) zstd_.reset(ZSTD_createDCtx());
    if (!zstd_) throw std::bad_alloc();
    got = ZSTD_decompressDCtx(zstd_.get(), out.data(), size, packed.data(), packed.size());
    is_sound = ZSTD_isError(got) == 0;
  } else if (kind == std::byte{'b'}) {
    is_sound =
        BrotliDecoderDecompress(packed.size(), reinterpret_cast<const uint8_t*>(packed.data()),
                                &got, out.As<uint8_t>().data()) == BROTLI_DECODER_RESULT_SUCCESS;
  } else if (kind == std::byte{'s'}) {
    is_sound = snappy::GetUncompressedLength(packed.data(), packed.size(), &got) && got == size &&
               snappy::RawUncompress(packed.data(), packed.size(), out.As<char>().data());
  } else {
    throw DataError(
        fmt::format("a chunk has the unknown compression {:#04x}", static_cast<int>(kind)));
  }
  if (!is_sound || got != size) throw DataError("a chunk does not decompress");
  return out.bytes();
}

}  // namespace headrace::riegeli
