// Values as pieces of HTML. Each is safe as an element's text, and its size is bounded.
#pragma once

#include <string>
#include <string_view>

#include "headrace/batch.h"
#include "report/histogram.h"

namespace headrace::report {

// Escapes any bytes, and cuts them short if they come to more than `most`. The result is also safe
// in a quoted attribute.
std::string Html(std::string_view text, size_t most = 160);

// Formats a count with commas: "1,234,567".
std::string Grouped(uint64_t count);
// Formats a count and its noun: "1 row", "1,200 rows".
std::string Grouped(uint64_t count, std::string_view noun);
// Formats a share, such as "14.3%". It gives 0% and 100% only if they are exact.
std::string Percent(uint64_t part, uint64_t whole);
// Formats an integer in full, and any other number to `digits` significant digits.
std::string NumberText(Number value, bool is_integer, int digits = 5);
// Formats a number with enough digits to tell the histogram's bins apart.
std::string NumberText(Number value, const Histogram& histogram);

// Shows text in quotes. For other bytes, it shows their size and their image format or first bytes.
std::string StringPreview(std::string_view value, size_t most);

// Shows the start of one row, in about `most` characters.
std::string RowPreview(const Column& column, size_t row, size_t most);

// Draws a histogram as bars, each of which shows its range and count on hover. `unit` follows each
// range. Returns "" if there would be only one bar.
std::string Bars(const Histogram& histogram, std::string_view unit);

}  // namespace headrace::report
