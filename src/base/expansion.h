// A cap on the memory that a few stored bytes can claim. See docs/reliability.md.
#pragma once

#include <cstdint>
#include <string_view>

namespace headrace {

// Anything may grow this many times over.
inline constexpr uint64_t kFreeExpansion = 100;

// Past that ratio, `size` must be within HEADRACE_EXPANSION_LIMIT_MB, by default 256 MiB.
void CheckExpansionLimit(uint64_t size, uint64_t stored, std::string_view what);

// Throws DataError if one record, row or array, which `what` names, may not grow to `size` bytes
// out of `stored` compressed ones. Call it before allocating.
inline void CheckExpansion(uint64_t size, uint64_t stored, std::string_view what) {
  if (size / kFreeExpansion > stored) [[unlikely]]
    CheckExpansionLimit(size, stored, what);
}

}  // namespace headrace
