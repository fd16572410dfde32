// The head of a serialized CompressedBuffer. See docs/codec-format.md.
#pragma once

#include "base/bytes.h"
#include "headrace/compressed_buffer.h"

namespace headrace {

inline constexpr std::string_view kBufferMagic = "\x89HRB";
inline constexpr uint8_t kBufferVersion = 1;
inline constexpr size_t kMaxBufferRank = 64;

struct BufferHeader {
  // How long the header is, as far as these first bytes of it tell: ask again with that many, until
  // the answer stays the same. Throws DataError if they are not a buffer's.
  static size_t SizeFrom(ByteSpan start);

  // `start` begins with the header. Throws DataError.
  static BufferHeader Read(ByteSpan start);

  // Sealed. The descriptor's sizes are not stored.
  static Buffer Write(const BufferDescriptor& descriptor, ByteSpan array_header);

  BufferDescriptor descriptor;
  ByteSpan array_header;
  size_t size;
};

// No one-dimensional buffer that Cascaded makes of that many bytes is larger.
uint64_t MaxBufferSize(uint64_t input_size, DType dtype, const CascadedOptions& options);

// The number of values in that shape, or nothing if no array can have so many.
std::optional<uint64_t> ValuesIn(std::span<const uint64_t> shape);

}  // namespace headrace
