#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "io/mapped_file.h"

namespace headrace {

// One piece of a VarLenArray's memory. It never moves, which is why views outlast growth. Values
// fill it from the front, and an entry for each row from the back. Offsets count the bytes of the
// values of all rows, in all segments.
struct VarLenSegment {
  static constexpr uint64_t kHeaderSize = 64;
  // In RAM an entry is only the offset of its row's end. In a file two checksums follow.
  static constexpr uint64_t EntrySize(bool in_file) { return in_file ? 16 : 8; }

  [[nodiscard]] std::byte* At(uint64_t offset) const {
    return memory.get() + kHeaderSize + (offset - first_offset);
  }
  [[nodiscard]] std::byte* Entry(uint64_t row) const {
    return memory.get() + size - (row - first_row + 1) * EntrySize(in_file);
  }
  // Returns whether the segment has room for the rows before `end_row`, whose values end at
  // `end_offset`.
  [[nodiscard]] bool Holds(uint64_t end_row, uint64_t end_offset) const;

  // Returns the offsets of a row that was written. Throws DataError if its entries are damaged.
  [[nodiscard]] Range Find(uint64_t row) const;
  // Writes the values and the entry of a row that starts at `offset`.
  void Write(uint64_t row, uint64_t offset, ByteSpan values) const;
  // Changes only the values and their checksum, so that the next row can be read meanwhile.
  void Overwrite(uint64_t row, uint64_t offset, ByteSpan values) const;

  // Returns the checksum stored for the row's values. Only a segment in a file has one.
  [[nodiscard]] uint32_t StoredCrc(uint64_t row) const;
  [[nodiscard]] uint64_t PositionOf(const std::byte* byte) const {
    return position + static_cast<uint64_t>(byte - memory.get());
  }

  Mapping memory;
  bool in_file = false;
  // The segment's offset in the file. In RAM, it is the total size of the segments before it.
  uint64_t position = 0;
  uint64_t size = 0;
  uint64_t first_row = 0;
  uint64_t first_offset = 0;
};

// Returns a row's checksum. It depends on the row's number, so that a row in another's place fails
// the check.
uint32_t VarLenRowCrc(uint64_t row, ByteSpan bytes);

}  // namespace headrace
