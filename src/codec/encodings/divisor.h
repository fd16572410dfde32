#pragma once

#include "codec/survey.h"

namespace headrace {

// The greatest number that divides every value's distance from the least; 0 if all are equal.
uint64_t CommonDivisor(const ListSurvey& survey);

// Writes each of those distances over `divisor`.
void Divide(const ListSurvey& survey, uint64_t divisor, std::byte* quotients);

}  // namespace headrace
