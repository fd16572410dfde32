// Parsing of line-based text files.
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

// Parses all of `text` as an unsigned decimal number. Returns nullopt if it is not one.
std::optional<uint64_t> ParseWhole(std::string_view text);

}  // namespace headrace
