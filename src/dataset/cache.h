// Dataset::Cache(): a table's rows as a pack, in RAM or in a file.
#pragma once

#include <filesystem>

#include "table/table.h"

namespace headrace {

TablePtr CacheInRam(const Table& table);
TablePtr CacheInFile(const Table& table, const std::filesystem::path& path);

// Returns a copy of the user's `batch` as a table, which uses threads as `like` does. Throws
// UsageError.
TablePtr PackInRam(const Batch& batch, const Traits& like);

}  // namespace headrace
