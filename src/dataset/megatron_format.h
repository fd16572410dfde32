// Megatron's .bin and .idx as a row of the table of formats.
#pragma once

#include "dataset/formats.h"

namespace headrace {

bool IsMegatron(const FileSource& file, ByteSpan head);
std::shared_ptr<const Table> OpenMegatron(Opening opening);
void WriteMegatron(const Table& table, const std::filesystem::path& path,
                   const ConvertOptions& options, Outputs& outputs);

}  // namespace headrace
