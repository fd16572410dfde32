// The header of a chunked array, which says where its directory and chunks lie. See
// docs/internals/codec-format.md.
#pragma once

#include "base/byte_cursor.h"

namespace headrace {

// The smallest read from a disk, and so the size of an aligned array's chunks.
inline constexpr size_t kDiskPage = 4096;

struct ArrayHeader {
  static constexpr size_t kSize = 20;

  // Returns the header of an array whose chunks are yet to be written, so `chunks_size` is 0.
  static ArrayHeader For(uint64_t values, size_t value_size, size_t chunk_values);
  // Parses and checks a header, so that no size computed from it can overflow. Only the arrays
  // of a pack's columns may be aligned, or have a zstd dictionary. Throws DataError.
  static ArrayHeader Read(ByteCursor& in, bool may_be_aligned = false);
  void AppendTo(Buffer& out) const;

  // Whether the chunks have a fixed size rather than a fixed number of values. If so,
  // `chunk_values` is the first chunk's size in bytes, and there is no directory.
  [[nodiscard]] bool is_aligned() const { return entry_size == 0; }
  // Whether a second array follows, which says where each chunk's values end. In an aligned array
  // without one, each chunk holds as many values as fit raw.
  [[nodiscard]] bool has_ends() const { return is_aligned() && has_dictionary; }

  [[nodiscard]] uint64_t chunks() const {
    if (!is_aligned()) return CeilDiv(values, chunk_values);
    return 1 + (chunks_size > chunk_values ? CeilDiv(chunks_size - chunk_values, kDiskPage) : 0);
  }
  [[nodiscard]] uint64_t directory_size() const { return chunks() * entry_size; }
  // Returns the size of the directory and chunks. The dictionary and an aligned array's ends are
  // not counted.
  [[nodiscard]] uint64_t body_size() const { return directory_size() + chunks_size; }

  uint64_t values = 0;
  uint64_t chunks_size = 0;
  uint16_t chunk_values = 1;
  uint8_t entry_size = 1;
  bool has_dictionary = false;
  bool is_dictionary_zstd = false;  // its bytes are then zstd's, and no entries
};

// The most bytes by which a chunk, with its checksum, is larger than its raw values.
inline constexpr size_t kMaxChunkOverhead = 5;

// Returns how many raw values fit in a chunk. `chunk_size` includes the checksum, and must be at
// least kMaxChunkOverhead.
constexpr size_t RawCapacity(size_t chunk_size, size_t value_size) {
  return (chunk_size - kMaxChunkOverhead) / value_size;
}

inline constexpr uint64_t kMaxDictionarySize = 1 << 20;

}  // namespace headrace
