// The header of a serialized CompressedBuffer. See docs/internals/codec-format.md.
#pragma once

#include "base/bytes.h"
#include "headrace/compressed_buffer.h"

namespace headrace {

inline constexpr std::string_view kBufferMagic = "\x89HRB";
inline constexpr uint8_t kBufferVersion = 1;
inline constexpr size_t kMaxBufferRank = 64;

struct BufferHeader {
  // Returns the header's size, as far as its first bytes, `start`, can tell. Call again with that
  // many bytes until the answer stays the same. Throws DataError if the bytes are not a buffer's.
  static size_t SizeFrom(ByteSpan start);

  // Parses and checks the header at the front of `start`. Throws DataError.
  static BufferHeader Read(ByteSpan start);

  // Returns a serialized header, which ends with its checksum. The descriptor's sizes are not
  // stored.
  static Buffer Write(const BufferDescriptor& descriptor, ByteSpan array_header);

  BufferDescriptor descriptor;
  ByteSpan array_header;
  size_t size;
};

// Returns an upper bound on the size of a one-dimensional buffer that Cascaded makes of
// `input_size` bytes.
uint64_t MaxBufferSize(uint64_t input_size, DType dtype, const CascadedOptions& options);

// Returns the number of values in `shape`, or nothing if no array can have so many.
std::optional<uint64_t> ValuesIn(std::span<const uint64_t> shape);

}  // namespace headrace
