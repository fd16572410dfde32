// The columns that Hive and Spark keep in the names of folders, such as year=2024/.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "open/manifest.h"

namespace headrace {

// `below` has, for each file, the folders that lead to it from the one that the caller named.
std::vector<FolderColumn> FindFolderColumns(std::span<const std::string_view> below);

}  // namespace headrace
