#pragma once

#include <cstdint>
#include <span>

#include "base/bytes.h"
#include "headrace/sink.h"

namespace headrace {

class Lookahead;
class Source;

// A record's payload, and a checksum of it by which an index can tell that it is unchanged.
struct Payload {
  ByteSpan bytes;
  uint32_t check;
};

// The text index that other tools keep beside a record file.
enum class TextIndex : uint8_t {
  kDali,   // a line holds a record's offset and size
  kMxnet,  // a line holds a record's key and offset
};

// How records are delimited in a file. The functions throw DataError with no location.
struct Framing {
  std::string_view name;
  size_t alignment;  // records start at multiples of this many bytes
  bool has_checksums;
  bool may_be_compressed;  // whether the file as a whole may be compressed
  // Whether payloads may be MXNet's image records. Almost any bytes fit that header, so it is
  // looked for only where it is usual.
  bool may_hold_images;
  TextIndex text_index;
  // Returns the size on disk of the record at the start of `bytes`. A result above bytes.size() is
  // only a lower bound: call again with that many bytes.
  uint64_t (*measure)(ByteSpan bytes);
  // Checks that `record` is exactly one whole record, and returns its payload. It may move bytes
  // within `record`.
  Payload (*unwrap)(std::span<std::byte> record);
  // Writes `payload` as one record, and returns the record's size on disk.
  uint64_t (*write)(ByteSpan payload, Sink& sink);
  // Returns where a record probably starts, at or after `offset`, or else the file's size.
  uint64_t (*guess_start)(const Source& file, uint64_t offset);

  // Returns the size of the record at the front of `in`, a damaged file. Throws DataError unless
  // the record is intact, as far as can be told.
  uint64_t (*measure_intact)(Lookahead& in);
  // Skips damage after measure_intact has thrown. It moves on by at least a byte, to where a record
  // may start or to the end of the file.
  void (*pass_damage)(Lookahead& in);
};

}  // namespace headrace
