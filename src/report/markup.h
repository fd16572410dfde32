// Values as pieces of HTML. Each is safe as an element's text, and its size is bounded.
#pragma once

#include <string>
#include <string_view>

#include "headrace/batch.h"
#include "report/histogram.h"

namespace headrace::report {

// Any bytes, cut short if they come to more than `most`. Also safe in a quoted attribute.
std::string Html(std::string_view text, size_t most = 160);

// "1,234,567".
std::string Grouped(uint64_t count);
// "1 row", "1,200 rows".
std::string Grouped(uint64_t count, std::string_view noun);
// "14.3%". It says 0% and 100% only if that is exact.
std::string Percent(uint64_t part, uint64_t whole);
// An integer in full, and anything else to that many digits.
std::string NumberText(Number value, bool is_integer, int digits = 5);
// With digits enough to tell the histogram's bins apart.
std::string NumberText(Number value, const Histogram& histogram);

// Text in quotes, or else what kind of bytes these are.
std::string StringPreview(std::string_view value, size_t most);

// The start of one row, in about `most` characters.
std::string RowPreview(const Column& column, size_t row, size_t most);

// Bars, each of which gives its range and count when pointed at; none if there would be just one.
// `unit` follows each range.
std::string Bars(const Histogram& histogram, std::string_view unit);

}  // namespace headrace::report
