#pragma once

#include "codec/list_statistics.h"

namespace headrace {

// The greatest number that divides every value's distance from the least; 0 if all are equal.
uint64_t CommonDivisor(const ListStatistics& stats);

// Writes each of those distances over `divisor`.
void Divide(const ListStatistics& stats, uint64_t divisor, std::byte* quotients);

}  // namespace headrace
