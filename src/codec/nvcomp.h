// The batched Cascaded stream of nvCOMP 2.2, one buffer at a time: docs/nvcomp.md.
#pragma once

#include <optional>

#include "base/bytes.h"
#include "headrace/cascaded.h"

namespace headrace {

inline constexpr size_t kNvcompHeaderSize = 8;
inline constexpr size_t kNvcompChunkSize = 4096;
inline constexpr uint64_t kNvcompMaxInput = 0xffffffff;

// The size of a stream that holds its values raw. No other is larger.
constexpr uint64_t MaxNvcompSize(uint64_t input_size) {
  return kNvcompHeaderSize + 4 * CeilDiv(input_size, 4);
}

// Throws UsageError unless nvCOMP 2.2 honours these options, and decodes what they give.
void CheckNvcompOptions(DType type, const CascadedOptions& options);

// `values` are whole, aligned and at most kNvcompMaxInput bytes. Returns the stream's size, or
// nothing if `out` cannot hold it.
std::optional<size_t> EncodeNvcomp(ByteSpan values, DType type, const CascadedOptions& options,
                                   std::span<std::byte> out);

struct NvcompHeader {
  DType type = DType::kUInt8;
  CascadedOptions options{};  // with no layers and no packing, the values are stored raw
  uint32_t size = 0;          // of the values, in bytes
};

// Throws DataError, also for a size that so short a stream cannot hold. No bytes at all, which is
// what nvCOMP writes for an empty input, are an empty list of uint8.
NvcompHeader ReadNvcompHeader(ByteSpan stream);

// `out` has the header's size, and is aligned for its type. Throws DataError.
void DecodeNvcomp(ByteSpan stream, std::span<std::byte> out);

}  // namespace headrace
