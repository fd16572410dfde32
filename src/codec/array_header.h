// What says where the parts of a chunked array lie. See docs/codec-format.md.
#pragma once

#include "base/byte_cursor.h"

namespace headrace {

// What a disk reads at the least, and so the size of an aligned array's chunks.
inline constexpr size_t kDiskPage = 4096;

struct ArrayHeader {
  static constexpr size_t kSize = 20;

  // Of an array whose chunks are yet to be written.
  static ArrayHeader For(uint64_t values, size_t value_size, size_t chunk_values);
  // Throws DataError. The sizes of one that is read do not overflow.
  static ArrayHeader Read(ByteCursor& in, bool may_be_aligned = false);
  void AppendTo(Buffer& out) const;

  // Its chunks have a fixed size, and not a fixed number of values. `chunk_values` is then the size
  // of the first, and there is no directory.
  [[nodiscard]] bool is_aligned() const { return entry_size == 0; }
  // Another array follows, of where the chunks' values end. Any other aligned array has in each
  // chunk as many values as fit raw.
  [[nodiscard]] bool has_ends() const { return is_aligned() && has_dictionary; }

  [[nodiscard]] uint64_t chunks() const {
    if (!is_aligned()) return CeilDiv(values, chunk_values);
    return 1 + (chunks_size > chunk_values ? CeilDiv(chunks_size - chunk_values, kDiskPage) : 0);
  }
  [[nodiscard]] uint64_t directory_size() const { return chunks() * entry_size; }
  // Without the dictionary's, and an aligned array's ends.
  [[nodiscard]] uint64_t body_size() const { return directory_size() + chunks_size; }

  uint64_t values = 0;
  uint64_t chunks_size = 0;
  uint16_t chunk_values = 1;
  uint8_t entry_size = 1;
  bool has_dictionary = false;
};

// The most by which a sealed chunk is larger than its values.
inline constexpr size_t kMaxChunkOverhead = 5;

// How many values fit raw in a sealed chunk of that size, which is at least the overhead.
constexpr size_t RawCapacity(size_t chunk_size, size_t value_size) {
  return (chunk_size - kMaxChunkOverhead) / value_size;
}

inline constexpr uint64_t kMaxDictionarySize = 1 << 20;

}  // namespace headrace
