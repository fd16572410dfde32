#pragma once

#include <filesystem>
#include <string_view>

#include "headrace/buffer.h"

namespace headrace {

// What a file that starts with `head` looks like, for an error message: "a zip archive; unpack it
// first". Empty if it is nothing that people often have in place of their data.
std::string_view DescribeForeignFile(ByteSpan head);

// Each of these throws DataError for data in a format that we know and do not read, with the line
// that converts it.
void RefuseForeignName(const std::filesystem::path& file);
void RefuseForeignFolder(const std::filesystem::path& folder);

}  // namespace headrace
