// ND4J's data buffers, plain or compressed. An array is two of them.
#pragma once

#include <optional>
#include <string_view>

#include "base/byte_cursor.h"
#include "headrace/schema.h"
#include "headrace/sink.h"

namespace headrace::nd4j {

// Converts a number between big-endian and native order.
template <class T>
T Swapped(T value) {
  if constexpr (sizeof(T) == 1) return value;
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(value));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(value));
  if constexpr (sizeof(T) == 8) return static_cast<T>(__builtin_bswap64(value));
}

// These convert between a dtype and the bits that stand for it in a shape info's "extras" field.
uint64_t ExtrasOf(DType dtype);
std::optional<DType> DTypeOfExtras(uint64_t extras);

// A buffer's content. `bytes` lie in the cursor's memory or in `storage`.
struct Elements {
  DType dtype = DType::kNull;
  ByteSpan bytes{};
  bool is_big_endian = true;
  Buffer storage{};
};

bool StartsWithBuffer(ByteSpan bytes);

// Reads a string that follows its 16-bit length. `what` names it in errors. Throws DataError.
std::string_view ReadString(ByteCursor& in, std::string_view what);
// Returns the element count in the next buffer's header, without moving on. Throws DataError.
uint64_t PeekCount(ByteCursor in);
// Reads the next buffer, and decompresses it if needed. Throws DataError.
Elements ReadBuffer(ByteCursor& in);

// Writes a plain buffer. `values` are numbers in native byte order.
void WriteBuffer(ByteSpan values, DType dtype, Sink& out);
// Writes a GZIP buffer. Throws UsageError if `values` compress to more than ND4J can read.
void WriteGzipBuffer(ByteSpan values, DType dtype, Sink& out);

}  // namespace headrace::nd4j
