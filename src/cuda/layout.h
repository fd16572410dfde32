// The headers of both stream formats, for kernels and the host alike:
// docs/internals/codec-format.md and docs/formats/nvcomp.md. Kernels can call only what is
// constexpr, and cannot throw.
#pragma once

#include <cstdint>

#include "codec/encoding.h"
#include "headrace/cascaded.h"

namespace headrace::cuda {

// Loads a little-endian number of `size` bytes from any address.
constexpr uint64_t LoadBytes(const uint8_t* bytes, uint32_t size) {
  uint64_t number = 0;
  for (uint32_t i = 0; i < 8 && i < size; ++i) number |= uint64_t{bytes[i]} << (8 * i);
  return number;
}

// Returns the size in bytes of a dtype from bool to float64, or 0 for any other dtype.
constexpr uint32_t ValueSize(DType dtype) {
  const auto code = static_cast<uint32_t>(dtype);
  constexpr uint64_t kSizes = 0x84228844221110;  // a hex digit for each dtype
  return dtype > DType::kFloat64 ? 0 : static_cast<uint32_t>(kSizes >> (4 * code) & 15);
}

constexpr uint32_t kChecksumBytes = 4;
constexpr uint32_t kMagic = 0x42524889;
constexpr uint32_t kVersion = 1;
constexpr uint32_t kMostDimensions = 64;
constexpr uint32_t kArrayHeaderBytes = 20;
// The header size of a one-dimensional buffer with no dictionary, not counting its checksum.
constexpr uint32_t kFlatHeaderBytes = 16 + kArrayHeaderBytes;

// Where an array's chunks lie in device memory.
struct ChunkTable {
  [[nodiscard]] constexpr uint64_t End(uint64_t chunk) const {
    return LoadBytes(directory + chunk * entry_size, entry_size);
  }
  [[nodiscard]] constexpr const uint8_t* first_chunk() const {
    return directory + chunks * entry_size;
  }

  const uint8_t* directory = nullptr;
  uint64_t count = 0;  // the number of values
  uint64_t chunks = 0;
  uint64_t chunks_size = 0;
  uint32_t chunk_values = 0;
  uint32_t entry_size = 0;
  uint32_t value_size = 0;
  const void* dictionary = nullptr;  // the decoded entries
  uint64_t dictionary_count = 0;
};

struct BufferLayout {
  uint32_t header_size = 0;  // not counting its checksum
  bool has_dictionary = false;
  ChunkTable dictionary;
  ChunkTable values;
};

// Reads an array's header, and takes its body off the front of the `left` bytes at `body`.
constexpr bool ReadArrayHeader(const uint8_t* header, uint32_t value_size, const uint8_t*& body,
                               uint64_t& left, ChunkTable& table) {
  table.directory = body;
  table.count = LoadBytes(header, 8);
  table.chunks_size = LoadBytes(header + 8, 8);
  table.chunk_values = static_cast<uint32_t>(LoadBytes(header + 16, 2));
  table.entry_size = header[18];
  table.value_size = value_size;
  if (table.chunk_values == 0 || table.entry_size - 1 >= 8 || table.chunks_size > left)
    return false;
  table.chunks = table.count == 0 ? 0 : (table.count - 1) / table.chunk_values + 1;
  if (table.chunks > table.chunks_size / (kChecksumBytes + 1)) return false;
  if (table.chunks == 0 && table.chunks_size != 0) return false;
  const uint64_t size = table.chunks * table.entry_size + table.chunks_size;
  if (size > left) return false;
  body += size;
  left -= size;
  return true;
}

// Parses a buffer's header into `layout`, and returns false if it is invalid. The checksum is not
// verified. `header` is the start of the `size` bytes at `buffer`, or a copy of that start.
constexpr bool ReadBufferHeader(const uint8_t* header, const uint8_t* buffer, uint64_t size,
                                BufferLayout& layout) {
  if (size < 8 || LoadBytes(header, 4) != kMagic || header[4] != kVersion) return false;
  const uint32_t value_size = ValueSize(static_cast<DType>(header[5]));
  const uint32_t rank = header[7];
  const uint8_t* array = header + 8 + 8 * rank;
  layout.header_size = 8 + 8 * rank + kArrayHeaderBytes;
  if (value_size == 0 || header[6] > 3 || rank > kMostDimensions) return false;
  if (size < layout.header_size || array[19] > 1) return false;
  layout.has_dictionary = array[19] == 1;
  if (layout.has_dictionary) layout.header_size += kArrayHeaderBytes;
  if (size < layout.header_size + kChecksumBytes) return false;

  const uint8_t* body = buffer + layout.header_size + kChecksumBytes;
  uint64_t left = size - layout.header_size - kChecksumBytes;
  if (layout.has_dictionary) {
    const uint8_t* second = array + kArrayHeaderBytes;
    if (second[19] != 0 || !ReadArrayHeader(second, value_size, body, left, layout.dictionary))
      return false;
  }
  return ReadArrayHeader(array, value_size, body, left, layout.values) && left == 0;
}

// Whether the dimensions in a header that has passed ReadBufferHeader() multiply to `count`.
constexpr bool HasShapeOf(const uint8_t* header, uint64_t count) {
  uint64_t rest = count;
  for (uint32_t i = 0; i < header[7]; ++i) {
    const uint64_t length = LoadBytes(header + 8 + 8 * i, 8);
    if (length == 0) return count == 0;
    if (rest % length != 0) return false;
    rest /= length;
  }
  return rest == 1;
}

// The header of an nvCOMP 2.2 stream, and what follows from it.
struct NvcompLayout {
  static constexpr uint32_t kHeaderBytes = 8;
  static constexpr uint32_t kChunkBytes = 4096;

  [[nodiscard]] constexpr bool is_raw() const { return rles == 0 && deltas == 0 && !is_packed; }
  [[nodiscard]] constexpr uint64_t raw_size() const { return kHeaderBytes + (size + 3) / 4 * 4; }
  [[nodiscard]] constexpr uint32_t chunks() const {
    return static_cast<uint32_t>((size + kChunkBytes - 1) / kChunkBytes);
  }
  // Returns the offset in a chunk of the delta layers' first values.
  [[nodiscard]] constexpr uint32_t heads() const {
    return (8 + 4 * rles + value_size - 1) & ~(value_size - 1);
  }
  // Returns the size of a chunk's metadata, which its arrays follow.
  [[nodiscard]] constexpr uint32_t metadata_size() const {
    return heads() + (value_size * deltas + 3) / 4 * 4;
  }

  uint32_t rles = 0;
  uint32_t deltas = 0;
  bool is_packed = false;
  uint32_t value_size = 1;
  uint64_t size = 0;  // of the values, in bytes
};

// Parses an nvCOMP stream's header into `layout`, and returns false if it is invalid. A stream of
// no bytes is an empty list.
constexpr bool ReadNvcompLayout(const uint8_t* stream, uint64_t size, NvcompLayout& layout) {
  if (size == 0) return true;
  if (size < NvcompLayout::kHeaderBytes || stream[3] > 7) return false;
  layout = {stream[0], stream[1], stream[2] != 0, 1U << stream[3] / 2, LoadBytes(stream + 4, 4)};
  if (layout.rles > 7 || layout.metadata_size() > 64) return false;
  if ((layout.size & (layout.value_size - 1)) != 0) return false;
  if (layout.is_raw()) return size == layout.raw_size();
  return layout.chunks() * layout.metadata_size() <= size - NvcompLayout::kHeaderBytes;
}

}  // namespace headrace::cuda
