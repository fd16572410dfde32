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

// Also true of a broken link, so that opening it says what is wrong. These throw IoError only if a
// store does not answer.
bool PathExists(const std::filesystem::path& path);
bool AnyExists(std::span<const std::filesystem::path> paths);
bool IsFolder(const std::filesystem::path& path);
uint64_t SizeOrZero(const std::filesystem::path& path);

// While one lives, the first three ask a store about each URL only once on this thread, and not at
// all about those that a listing showed.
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

// The same for every name of one file, links included. Nothing if there is no such local file.
std::optional<std::string> IdentityOf(const std::filesystem::path& path);

// Changes whenever the file is written. Nothing if there is none, or it is empty.
std::optional<std::string> StampOf(const std::filesystem::path& path);

// These leave a URL as it is. The second also resolves links, as far as the path exists.
std::filesystem::path AbsolutePath(const std::filesystem::path& path);
std::filesystem::path RealPath(const std::filesystem::path& path);

// What a name that was read from a file stands for. Throws DataError if it leads outside `folder`.
// Links that lie inside are followed, since they are the choice of the folder's owner.
std::filesystem::path PathInside(const std::filesystem::path& folder, std::string_view name);

// What the folder holds, in byte order. Throws IoError.
std::vector<std::filesystem::path> ListFolder(const std::filesystem::path& folder);

// The paths that match a shell pattern, in byte order.
std::vector<std::filesystem::path> Glob(const std::string& pattern);

// Whether it ends in .gz, in either case.
bool HasGzipName(const std::filesystem::path& path);

// `stem`, "-00003-of-00008", then `extension`.
std::filesystem::path ShardPath(std::string_view stem, std::string_view extension, uint64_t shard,
                                uint64_t shards);
// The same, before the extension of `path`.
std::filesystem::path ShardOf(const std::filesystem::path& path, uint64_t shard, uint64_t shards);

// A file's name that is `before`, a number, "-of-", a count and perhaps more.
struct ShardName {
  std::string before;
  uint64_t number;
  uint64_t count;
};
std::optional<ShardName> ParseShardName(const std::filesystem::path& path);

// Where our index of `data` lies, if it is kept beside it.
std::filesystem::path SidecarPath(const std::filesystem::path& data);
// Where MXNet's or Megatron's lies.
std::filesystem::path IdxPath(const std::filesystem::path& data);
std::filesystem::path DaliIndexPath(const std::filesystem::path& data);

// $HEADRACE_CACHE, or else `headrace` in the user's cache folder, created if need be.
std::optional<std::filesystem::path> CacheFolder();
// Removes its entries that have not been read for 30 days. Only a process's first call does so.
void TrimCache();

// These are for local files only. The first does nothing if the file cannot be removed.
void TryRemove(const std::filesystem::path& path);
// Waits until the names in it are on the disk. Throws IoError.
void SyncFolder(const std::filesystem::path& folder);

// How many files the process may have open.
uint64_t DescriptorLimit();

}  // namespace headrace
