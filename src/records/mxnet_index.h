// MXNet's .idx: a line of text for each record, with its key and its offset.
#pragma once

#include <functional>
#include <string_view>

#include "io/source.h"

namespace headrace {

// Calls `visit` for each line. Throws DataError for a line that is not a key and an offset.
void ReadMxnetIndex(const Source& file,
                    const std::function<void(std::string_view key, uint64_t offset)>& visit);

void WriteMxnetIndexLine(std::string_view key, uint64_t offset, Sink& sink);

}  // namespace headrace
