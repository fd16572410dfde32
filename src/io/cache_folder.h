// The folder that keeps what long passes over files have found.
#pragma once

#include <ctime>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace headrace {

// Returns $HEADRACE_CACHE, or else `headrace` in the user's cache folder. Creates it if need be.
std::optional<std::filesystem::path> CacheFolder();

struct CacheEntry {
  std::filesystem::path path;
  std::string_view kind;  // what such files hold, such as "indexes"
  uint64_t size;
  std::time_t last_used;
};

// Lists the files that we wrote to the cache folder, in byte order. It may hold the user's own too.
std::vector<CacheEntry> ListCache();

// Removes the cache folder's entries that have not been read for 30 days. Only a process's first
// call does so.
void TrimCache();

// Returns how many more bytes the folder's file system can take, if it says.
std::optional<uint64_t> RoomIn(const std::filesystem::path& folder);

}  // namespace headrace
