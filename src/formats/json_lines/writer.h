// Writing JSON Lines.
#pragma once

#include "formats/format.h"

namespace headrace {

// Writes the first `most_rows` rows as JSON Lines. It starts at once, so in record files with no
// schema given, a column has the shape that it has had so far and is absent until first seen.
void PrintJsonLines(const Table& table, uint64_t most_rows, Sink& sink);

// Writes all rows with the exact schema.
void WriteJsonLinesFile(const Table& table, const std::filesystem::path& path,
                        const ConvertOptions& options, Outputs& outputs);

}  // namespace headrace
