#pragma once

#include "base/bytes.h"

namespace headrace {

// As Buffer::Append(), with stores that go past the caches.
void AppendUncached(ByteSpan bytes, Buffer& out);

// As Buffer::Append(), for bytes that will not be read again soon. Once `out` has outgrown a
// core's cache, long ones are written past it, which spares reading the memory that they replace.
inline void AppendBulk(ByteSpan bytes, Buffer& out) {
  constexpr size_t kLong = 2 << 10;
  constexpr size_t kCache = 512 << 10;
  if (bytes.size() >= kLong && out.size() + bytes.size() >= kCache)
    return AppendUncached(bytes, out);
  out.Append(bytes);
}

}  // namespace headrace
