// What `headrace cache` prints.
#pragma once

#include <span>
#include <string>

#include "io/cache_folder.h"

namespace headrace::cli {

// Gives the folder, the count and size of each kind of entry, and the file that each pack is of.
std::string CacheAsText(const std::filesystem::path& folder, std::span<const CacheEntry> entries);
std::string CacheAsJson(const std::filesystem::path& folder, std::span<const CacheEntry> entries);

// Removes the entries, and returns a line that says how much that freed. Throws IoError.
std::string ClearCache(std::span<const CacheEntry> entries);

}  // namespace headrace::cli
