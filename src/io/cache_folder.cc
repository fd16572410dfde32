#include "io/cache_folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <string>

#include "io/paths.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

struct CacheKind {
  std::string_view shape;  // of a file's name, with 0 for each hexadecimal digit
  std::string_view extension;
  std::string_view name;
};

constexpr std::array kCacheKinds = {
    CacheKind{"0000000000000000", ".rows", "packs"},
    CacheKind{"0000000000000000", ".hri", "indexes"},
    CacheKind{"0000000000000000", ".bundle", "indexes"},
    CacheKind{"0000000000000000", ".lengths", "results of other passes"},
    CacheKind{"0000000000000000-0000000000000000", ".copy", "copies of remote indexes"},
};

// Returns null unless `path` is named like the files that we write to the cache folder.
const CacheKind* CacheKindOf(const fs::path& path) {
  std::string shape = path.stem();
  const auto is_hex = [](char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); };
  std::ranges::replace_if(shape, is_hex, '0');
  const auto* kind = std::ranges::find_if(kCacheKinds, [&](const CacheKind& each) {
    return each.shape == shape && each.extension == path.extension();
  });
  return kind != kCacheKinds.end() ? kind : nullptr;
}

std::optional<fs::path> FolderFromEnvironment(const char* variable, const char* below) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return fs::path(value) / below;
}

}  // namespace

std::optional<fs::path> CacheFolder() {
  std::optional<fs::path> folder = FolderFromEnvironment("HEADRACE_CACHE", "");
  if (!folder) folder = FolderFromEnvironment("XDG_CACHE_HOME", "headrace");
  if (!folder) folder = FolderFromEnvironment("HOME", ".cache/headrace");
  std::error_code error;
  if (folder) fs::create_directories(*folder, error);
  return folder;
}

std::vector<CacheEntry> ListCache() {
  std::vector<CacheEntry> entries;
  const std::optional<fs::path> folder = CacheFolder();
  if (!folder) return entries;
  std::error_code error;
  for (fs::directory_iterator entry(*folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path& path = entry->path();
    const CacheKind* kind = CacheKindOf(path);
    struct stat status{};
    // The sidecar of a user's file is the user's, whatever its name.
    if (kind == nullptr || PathExists(*folder / path.stem()) || stat(path.c_str(), &status) != 0)
      continue;
    entries.push_back({path, kind->name, static_cast<uint64_t>(status.st_size),
                       std::max(status.st_atime, status.st_mtime)});
  }
  std::ranges::sort(entries, {}, &CacheEntry::path);
  return entries;
}

void TrimCache() {
  constexpr time_t kLongestUnused = 30 * 24 * 3600;
  static std::atomic<bool> is_trimmed = false;
  if (is_trimmed.exchange(true)) return;
  for (const CacheEntry& entry : ListCache()) {
    if (entry.last_used + kLongestUnused < std::time(nullptr)) TryRemove(entry.path);
  }
}

std::optional<uint64_t> RoomIn(const fs::path& folder) {
  std::error_code error;
  const fs::space_info space = fs::space(folder, error);
  return error || space.capacity == 0 ? std::nullopt : std::optional(space.available);
}

}  // namespace headrace
