// A cap on the memory that a few stored bytes can claim. See docs/reference/limits.md.
#pragma once

#include <cstdint>
#include <string_view>

namespace headrace {

// Data may always expand by this ratio, whatever its size.
inline constexpr uint64_t kFreeExpansion = 100;

// The slow path of CheckExpansion(), for data that expands by more than kFreeExpansion. Throws
// DataError if `size` is over HEADRACE_EXPANSION_LIMIT_MB, by default 256 MiB.
void CheckExpansionLimit(uint64_t size, uint64_t stored, std::string_view what);

// Throws DataError if one record, row or array, which `what` names, may not grow to `size` bytes
// out of `stored` compressed ones. Call it before allocating.
inline void CheckExpansion(uint64_t size, uint64_t stored, std::string_view what) {
  if (size / kFreeExpansion > stored) [[unlikely]]
    CheckExpansionLimit(size, stored, what);
}

}  // namespace headrace
