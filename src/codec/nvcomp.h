// The batched Cascaded stream of nvCOMP 2.2, one buffer at a time: docs/formats/nvcomp.md.
#pragma once

#include <optional>

#include "base/bytes.h"
#include "headrace/cascaded.h"

namespace headrace {

inline constexpr size_t kNvcompHeaderSize = 8;
inline constexpr size_t kNvcompChunkSize = 4096;
inline constexpr uint64_t kNvcompMaxInput = 0xffffffff;

// Returns the size of a stream that holds its values raw, which is the largest that one can be.
constexpr uint64_t MaxNvcompSize(uint64_t input_size) {
  return kNvcompHeaderSize + 4 * CeilDiv(input_size, 4);
}

// Throws UsageError unless nvCOMP 2.2 honours these options, and decodes what they give.
void CheckNvcompOptions(DType type, const CascadedOptions& options);

// Compresses `values`, which must be whole, aligned and at most kNvcompMaxInput bytes. Returns the
// stream's size, or nothing if `out` cannot hold it.
std::optional<size_t> EncodeNvcomp(ByteSpan values, DType type, const CascadedOptions& options,
                                   std::span<std::byte> out);

struct NvcompHeader {
  DType type = DType::kUInt8;
  CascadedOptions options{};  // with no layers and no packing, the values are stored raw
  uint32_t size = 0;          // of the values, in bytes
};

// Parses a stream's header. Throws DataError if it is invalid, or claims more values than so short
// a stream can hold. A stream of no bytes, which nvCOMP writes for an empty input, is an empty list
// of uint8.
NvcompHeader ReadNvcompHeader(ByteSpan stream);

// Decompresses `stream` into `out`, which must have the size that the header gives and be aligned
// for its type. Throws DataError.
void DecodeNvcomp(ByteSpan stream, std::span<std::byte> out);

}  // namespace headrace
