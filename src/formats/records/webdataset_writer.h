// Writing rows as WebDataset's samples.
#pragma once

#include "formats/format.h"

namespace headrace {

// Implements Format::write.
void WriteWebDataset(const Table& table, const std::filesystem::path& path,
                     const ConvertOptions& options, Outputs& outputs);

}  // namespace headrace
