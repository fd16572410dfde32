// Whole-file compression, as record files have it. Streams throw DataError with no location.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/byte_cursor.h"
#include "streams/stream.h"

namespace headrace {

enum class Compression : uint8_t {
  kNone,
  kGzip,          // one or more members
  kZlib,          // one or more streams, end to end
  kSnappy,        // TensorFlow's blocks
  kHadoopSnappy,  // read only
  kZstd,          // read only, and only from the start
};

std::string_view CompressionName(Compression compression);

// Returns gzip or zstd if a file that starts with `head` has its magic number, and otherwise none.
Compression CompressionByMagic(ByteSpan head);

// A place in a compressed file from which decompression can resume.
struct SeekPoint {
  void AppendTo(Buffer& out) const;
  static SeekPoint Read(ByteCursor& in);

  uint64_t position = 0;  // in the decompressed bytes
  uint64_t offset = 0;    // in the file
  // For deflate only: how many bits of the byte before `offset` are yet to be read, and the output
  // that later data may refer to.
  unsigned bits = 0;
  std::string window{};
};

// A callback that receives a seek point at the start and then every half megabyte or so. Each point
// is reported before any byte after it is returned.
using SeekPointSink = std::function<void(SeekPoint)>;

// Decompresses `source` from its start, checking all that the format allows: its checksums, and
// that it is not truncated.
std::unique_ptr<Stream> Decompress(std::shared_ptr<const Source> source, Compression compression,
                                   SeekPointSink points = {});

// Decompresses `source` from a seek point that Decompress() found. This is faster than
// Decompress(), and verifies no checksum.
std::unique_ptr<Stream> DecompressFrom(std::shared_ptr<const Source> source,
                                       Compression compression, const SeekPoint& point);

// Returns the first `size` bytes that Decompress() gives, or all of them if there are fewer.
Buffer ReadStart(std::shared_ptr<const Source> source, Compression compression, size_t size);

// Appends the decompressed bytes of `compressed` to `out`, at most `piece_size` at a time, so that
// memory is allocated only as the data arrives. After each read it calls `go_on` with the number of
// bytes added, which is 0 at the end. `go_on` limits the output by returning false or by throwing.
// Throws DataError if the stream is damaged.
void InflateInPieces(ByteSpan compressed, Compression compression, size_t piece_size, Buffer& out,
                     const std::function<bool(size_t added)>& go_on);

}  // namespace headrace
