// The columns that Hive and Spark keep in the names of folders, such as year=2024/.
#pragma once

#include <filesystem>
#include <vector>

#include "open/manifest.h"

namespace headrace {

// `below` has, for each file, the folders that lead to it from the one that the caller named.
std::vector<FolderColumn> FindFolderColumns(const std::vector<std::filesystem::path>& below);

}  // namespace headrace
