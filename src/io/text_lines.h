#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "io/source.h"

namespace headrace {

// Calls `visit` with each line of a UTF-8 file that is not blank, without the white space around
// it, its line ending or a byte-order mark. A DataError from `visit` gains the file and line.
void ForEachLine(const Source& file, const std::function<void(std::string_view line)>& visit);

std::string_view WithoutByteOrderMark(std::string_view text);
std::string_view Trimmed(std::string_view text);

// The whole of `text` as a decimal number.
std::optional<uint64_t> ParseWhole(std::string_view text);

}  // namespace headrace
