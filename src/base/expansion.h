// A cap on the memory that a few stored bytes can claim. See docs/reference/limits.md.
#pragma once

#include <cstdint>
#include <string_view>

namespace headrace {

// Data may always expand by this ratio, whatever its size.
inline constexpr uint64_t kFreeExpansion = 100;

// Data that expands by more may reach this size, unless HEADRACE_EXPANSION_LIMIT_MB gives another.
inline constexpr uint64_t kDefaultExpansionLimit = uint64_t{256} << 20;

// The slow path of CheckExpansion(), for data that expands by more than kFreeExpansion. Throws
// DataError if `size` is over the limit.
void CheckExpansionLimit(uint64_t size, uint64_t stored, std::string_view what);

// Throws DataError if one record, row or array, which `what` names, may not grow to `size` bytes
// out of `stored` compressed ones. Call it before allocating.
inline void CheckExpansion(uint64_t size, uint64_t stored, std::string_view what) {
  if (size / kFreeExpansion > stored) [[unlikely]]
    CheckExpansionLimit(size, stored, what);
}

}  // namespace headrace
