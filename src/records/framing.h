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
  kNone,
  kDali,   // a line holds a record's offset and size
  kMxnet,  // a line holds a record's key and offset
};

// The compressions that a file may have as a whole.
enum class Compressions : uint8_t { kNone, kGzip, kAny };

// What a file's payloads may be, besides raw bytes.
enum class Contents : uint8_t {
  kExamples,
  // Almost any bytes fit the header of MXNet's image records, so it is looked for only where it is
  // usual.
  kExamplesOrImages,
  kSamples,  // WebDataset's
};

// Where some bytes lie in their file, for a framing whose records end only where the next begins.
struct Place {
  enum class Next : uint8_t { kUnknown, kRecord, kFileEnd };

  uint64_t offset = 0;
  Next next = Next::kUnknown;  // what follows the bytes
};

// How records are delimited in a file. The functions throw DataError with no location.
struct Framing {
  std::string_view name;
  size_t alignment;  // records start at multiples of this many bytes
  bool has_checksums;
  Compressions compressions;
  Contents contents;
  TextIndex text_index;
  // Returns the size on disk of the record at the start of `bytes`. A result above bytes.size() is
  // only a guess: call again with that many bytes, or with all that there are. A result of 0
  // says that the bytes are the end of the file, and hold no record.
  uint64_t (*measure)(ByteSpan bytes, Place place);
  // Checks that `record` is exactly one whole record, and returns its payload. It may move bytes
  // within `record`.
  Payload (*unwrap)(std::span<std::byte> record);
  // Writes `payload` as one record, and returns the record's size on disk. It may be null.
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
