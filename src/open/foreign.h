#pragma once

#include <string_view>

#include "headrace/buffer.h"

namespace headrace {

// What a file that starts with `head` looks like, for an error message: "a zip archive; unpack it
// first". Empty if it is nothing that people often have in place of their data.
std::string_view DescribeForeignFile(ByteSpan head);

}  // namespace headrace
