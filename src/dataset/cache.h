// Dataset::Cache(): a table's rows as a pack, in RAM or in a file.
#pragma once

#include <filesystem>

#include "dataset/table.h"

namespace headrace {

std::shared_ptr<const Table> CacheInRam(const Table& table);
std::shared_ptr<const Table> CacheInFile(const Table& table, const std::filesystem::path& path);

}  // namespace headrace
