// The questions that upper layers ask of the file system, or for a URL of its object store.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/object_store.h"

namespace headrace {

// PathExists() is also true of a broken link, so that opening it says what is wrong. These four
// functions throw IoError only if an object store does not answer.
bool PathExists(const std::filesystem::path& path);
bool AnyExists(std::span<const std::filesystem::path> paths);
bool IsFolder(const std::filesystem::path& path);
uint64_t SizeOrZero(const std::filesystem::path& path);

// A scoped cache for this thread. While one lives, PathExists(), AnyExists() and IsFolder() ask a
// store about each URL only once, and not at all about URLs that a listing showed.
class PathMemory {
 public:
  // Asks about all the URLs among `ahead` at once.
  explicit PathMemory(std::span<const std::filesystem::path> ahead);
  PathMemory(const PathMemory&) = delete;
  PathMemory& operator=(const PathMemory&) = delete;
  ~PathMemory();

 private:
  std::map<std::string, ObjectInfo> known_;
  std::map<std::string, ObjectInfo>* outer_;
};

// Returns a key that is equal for every name of one file, links included, or nullopt for a local
// file that does not exist.
std::optional<std::string> IdentityOf(const std::filesystem::path& path);

// Returns a string that changes whenever the file is written, or nullopt if it is missing or empty.
std::optional<std::string> StampOf(const std::filesystem::path& path);

// Make a path absolute, and leave a URL as it is. RealPath() also resolves links, as far as the
// path exists.
std::filesystem::path AbsolutePath(const std::filesystem::path& path);
std::filesystem::path RealPath(const std::filesystem::path& path);

// Resolves `name`, which was read from a file, against `folder`. Throws DataError if it leads
// outside `folder`. Links that lie inside are followed, since they are the choice of the folder's
// owner.
std::filesystem::path PathInside(const std::filesystem::path& folder, std::string_view name);

// Returns the folder's entries, in byte order. Throws IoError.
std::vector<std::filesystem::path> ListFolder(const std::filesystem::path& folder);
// Returns those of the entries that are folders, without asking about each file. Throws IoError.
std::vector<std::filesystem::path> ListSubfolders(const std::filesystem::path& folder);

// Returns the paths that match a shell pattern, in byte order.
std::vector<std::filesystem::path> Glob(const std::string& pattern);

// Returns whether `path` ends in .gz or .tgz, in upper or lower case.
bool HasGzipName(const std::filesystem::path& path);

// Returns the extension in lower case, before any .gz or .zst.
std::string DataExtension(const std::filesystem::path& path);

// Returns `stem`, then a shard suffix such as "-00003-of-00008", then `extension`.
std::filesystem::path ShardPath(std::string_view stem, std::string_view extension, uint64_t shard,
                                uint64_t shards);
// Returns `path` with a shard suffix such as "-00003-of-00008" before its extension.
std::filesystem::path ShardOf(const std::filesystem::path& path, uint64_t shard, uint64_t shards);

// The parts of a shard's file name: `before`, a number, "-of-", a count and perhaps more text.
struct ShardName {
  std::string before;
  uint64_t number;
  uint64_t count;
};
std::optional<ShardName> ParseShardName(const std::filesystem::path& path);

// Returns the path of the sidecar: our index of `data`, when it is kept beside the data.
std::filesystem::path SidecarPath(const std::filesystem::path& data);
// Returns the path of MXNet's or Megatron's index of `data`.
std::filesystem::path IdxPath(const std::filesystem::path& data);
std::filesystem::path DaliIndexPath(const std::filesystem::path& data);

// Removes a local file, and ignores any failure.
void TryRemove(const std::filesystem::path& path);
// Waits until a local folder's entries are on the disk. Throws IoError.
void SyncFolder(const std::filesystem::path& folder);

}  // namespace headrace
