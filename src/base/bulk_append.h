#pragma once

#include "base/bytes.h"

namespace headrace {

// Appends `bytes` to `out` with non-temporal stores, which bypass the CPU's caches.
void AppendUncached(ByteSpan bytes, Buffer& out);

// Appends bytes that will not be read again soon. Once `out` has outgrown a core's cache, long
// inputs bypass the cache, which saves reading the memory that they overwrite.
inline void AppendBulk(ByteSpan bytes, Buffer& out) {
  constexpr size_t kLong = 2 << 10;
  constexpr size_t kCache = 512 << 10;
  if (bytes.size() >= kLong && out.size() + bytes.size() >= kCache)
    return AppendUncached(bytes, out);
  out.Append(bytes);
}

}  // namespace headrace
