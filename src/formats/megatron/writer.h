// Writing Megatron sets.
#pragma once

#include "formats/format.h"

namespace headrace {

// Implements Format::write.
void WriteMegatron(const Table& table, const std::filesystem::path& path,
                   const ConvertOptions& options, Outputs& outputs);

}  // namespace headrace
