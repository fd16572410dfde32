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
  size_t alignment;  // of records
  bool has_checksums;
  bool may_be_compressed;  // as a whole file
  // Whether payloads may be MXNet's image records. Almost any bytes fit that header, so it is
  // looked for only where it is usual.
  bool may_hold_images;
  TextIndex text_index;
  // The size on disk of the record that starts `bytes`. A result above bytes.size() is only a
  // lower bound: call again with that many.
  uint64_t (*measure)(ByteSpan bytes);
  // Checks that `record` is exactly one whole record. It may move bytes within it.
  Payload (*unwrap)(std::span<std::byte> record);
  // Returns the size on disk.
  uint64_t (*write)(ByteSpan payload, Sink& sink);
  // Returns where a record probably starts, at or after `offset`, or else the file's size.
  uint64_t (*guess_start)(const Source& file, uint64_t offset);

  // For a damaged file. The size of the record at the front, if as far as can be told it is intact.
  uint64_t (*measure_intact)(Lookahead& in);
  // Once that has thrown, moves on by at least a byte, to where a record may start or to the end.
  void (*pass_damage)(Lookahead& in);
};

}  // namespace headrace
