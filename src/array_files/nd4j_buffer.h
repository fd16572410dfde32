// ND4J's data buffers, plain or compressed. An array is two of them.
#pragma once

#include <optional>
#include <string_view>

#include "base/byte_cursor.h"
#include "headrace/schema.h"
#include "headrace/sink.h"

namespace headrace::nd4j {

// Between big-endian and native order.
template <class T>
T Swapped(T value) {
  if constexpr (sizeof(T) == 1) return value;
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(value));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(value));
  if constexpr (sizeof(T) == 8) return static_cast<T>(__builtin_bswap64(value));
}

// The bits that stand for a dtype in the extras of a shape info, and the reverse.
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

// These three throw DataError.
std::string_view ReadString(ByteCursor& in, std::string_view what);
// The count that the next buffer states.
uint64_t PeekCount(ByteCursor in);
Elements ReadBuffer(ByteCursor& in);

// `values` are numbers in native order.
void WriteBuffer(ByteSpan values, DType dtype, Sink& out);
// Throws UsageError if they compress to more than ND4J can read.
void WriteGzipBuffer(ByteSpan values, DType dtype, Sink& out);

}  // namespace headrace::nd4j
