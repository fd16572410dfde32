// Megatron's .bin and .idx as a row of the table of formats.
#pragma once

#include "dataset/formats.h"

namespace headrace {

// The metadata of rows that are whole Megatron sets, in order: for each set, its numbers of rows
// and of documents. Each numbers its documents from 0, and no row shows those with no sequence.
inline constexpr std::string_view kMegatronSetsKey = "megatron.sets";

bool IsMegatron(const FileSource& file, ByteSpan head);
std::shared_ptr<const Table> OpenMegatron(Opening opening);
void WriteMegatron(const Table& table, const std::filesystem::path& path,
                   const ConvertOptions& options, Outputs& outputs);

}  // namespace headrace
