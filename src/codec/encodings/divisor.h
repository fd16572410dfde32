#pragma once

#include "codec/list_statistics.h"

namespace headrace {

// Returns the greatest number that divides every value's distance from the least value, or 0 if all
// values are equal.
uint64_t CommonDivisor(const ListStatistics& stats);

// Writes each value's distance from the least value, divided by `divisor`.
void Divide(const ListStatistics& stats, uint64_t divisor, std::byte* quotients);

}  // namespace headrace
