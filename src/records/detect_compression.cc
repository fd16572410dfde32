#include "records/detect_compression.h"

#include <array>

#include "headrace/error.h"
#include "records/tfrecord.h"

namespace headrace {
namespace {

// Snappy blocks have no magic, only their sizes before them.
constexpr std::array kSnappyKinds = {Compression::kSnappy, Compression::kHadoopSnappy};

// Returns the Snappy block size stored at `offset`, or 0 if no plausible one is there.
uint64_t BlockSizeAt(const Source& file, uint64_t offset) {
  constexpr uint32_t kLargestBlock = 1 << 28;
  if (offset + sizeof(uint32_t) > file.size()) return 0;
  Buffer scratch;
  const uint32_t size =
      __builtin_bswap32(Load<uint32_t>(file.View(offset, sizeof(uint32_t), scratch).data()));
  return size <= kLargestBlock ? size : 0;
}

bool HoldsTfRecords(const std::shared_ptr<const Source>& file, Compression snappy) {
  try {
    std::array<std::byte, tfrecord::kHeaderSize> header{};
    Decompress(file, snappy)->ReadExactly(header);
    return tfrecord::StartsWithHeader(header);
  } catch (const DataError&) {
    return false;
  }
}

// Returns whether each block's size leads to the next block, up to the end of the file or further
// than chance would explain. This test passes even if the first block's content is damaged.
bool HasChainOfBlocks(const Source& file, Compression snappy) {
  constexpr int kEnough = 8;
  uint64_t offset = 0;
  for (int blocks = 0; blocks < kEnough && offset != file.size(); ++blocks) {
    if (snappy == Compression::kHadoopSnappy) offset += sizeof(uint32_t);
    const uint64_t size = BlockSizeAt(file, offset);
    if (size == 0) return false;
    offset += sizeof(uint32_t) + size;
  }
  return true;
}

}  // namespace

Compression DetectCompression(const std::shared_ptr<const FileSource>& file,
                              Compressions possible) {
  if (possible == Compressions::kNone) return Compression::kNone;
  const Buffer magic = file->Head(FileSource::kMagicSize);
  const ByteSpan head = magic.bytes();
  if (head.size() < 2 || tfrecord::StartsWithHeader(head)) return Compression::kNone;
  if (CompressionByMagic(head) == Compression::kGzip) return Compression::kGzip;
  if (possible == Compressions::kGzip) return Compression::kNone;
  if (BlockSizeAt(*file, 0) > 0) {
    for (const Compression snappy : kSnappyKinds) {
      if (HoldsTfRecords(file, snappy)) return snappy;
    }
    for (const Compression snappy : kSnappyKinds) {
      if (HasChainOfBlocks(*file, snappy)) return snappy;
    }
  }
  // A zlib header states deflate with a window of at most 32 kB and no preset dictionary, and is a
  // multiple of 31.
  const unsigned header = __builtin_bswap16(Load<uint16_t>(head.data()));
  if ((header & 0x8f20) != 0x0800 || header % 31 != 0) return Compression::kNone;
  // One uncompressed TFRecord file in a thousand also starts like zlib, which matters once its
  // first header is damaged.
  const bool starts_with_length = head.size() >= 8 && Load<uint64_t>(head.data()) < file->size();
  return starts_with_length ? Compression::kNone : Compression::kZlib;
}

}  // namespace headrace
