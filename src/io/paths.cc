#include "io/paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <memory>

#include "base/text.h"
#include "headrace/error.h"
#include "io/descriptor.h"
#include "io/text_lines.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

// The cache of this thread's innermost PathMemory, or null.
thread_local std::map<std::string, ObjectInfo>* known = nullptr;

std::vector<fs::path> Sorted(std::vector<fs::path> paths) {
  std::ranges::sort(paths, {}, &fs::path::native);
  return paths;
}

// Lists the entries that `accepts` is true of, in byte order.
std::vector<fs::path> ListLocal(const fs::path& folder, bool (*accepts)(const dirent& entry)) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  std::vector<std::string> names;
  while (listing) {
    errno = 0;
    const dirent* entry = readdir(listing.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != ".." && accepts(*entry)) names.emplace_back(name);
  }
  if (const int errnum = errno; errnum != 0) throw IoError({folder}, errnum);
  std::ranges::sort(names);
  const std::string prefix = folder / "";
  std::vector<fs::path> paths;
  paths.reserve(names.size());
  for (const std::string& name : names) paths.emplace_back(prefix + name);
  return paths;
}

// Adds `objects` to the current PathMemory, if there is one, and returns their URLs.
std::vector<fs::path> Remember(const std::vector<ObjectInfo>& objects) {
  std::vector<fs::path> urls;
  for (const ObjectInfo& object : objects) {
    if (known != nullptr) (*known)[object.url] = object;
    urls.emplace_back(object.url);
  }
  return urls;
}

ObjectInfo Describe(const fs::path& url) {
  if (known != nullptr && known->contains(url)) return known->at(url);
  const std::vector<ObjectInfo> found = StoreFor(url).Stat({url});
  Remember(found);
  return found.at(0);
}

// Splits a web address into its path and its query. The query is no part of the file's name, and
// the file's side files may need it too.
std::pair<std::string, std::string> SplitQuery(const fs::path& path) {
  const std::string& text = path.native();
  const bool may_have_one = text.starts_with("http") && IsUrl(path);
  const size_t end = may_have_one ? std::min(text.find('?'), text.size()) : text.size();
  return {text.substr(0, end), text.substr(end)};
}

}  // namespace

bool PathExists(const fs::path& path) {
  if (IsUrl(path)) return Describe(path).errnum == 0;
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

bool AnyExists(std::span<const fs::path> paths) {
  if (!paths.empty() && PathExists(paths[0])) return true;
  const PathMemory all(paths);
  return std::ranges::any_of(paths, PathExists);
}

bool IsFolder(const fs::path& path) {
  if (IsUrl(path)) return Describe(path).is_folder;
  std::error_code error;
  return fs::is_directory(path, error);
}

uint64_t SizeOrZero(const fs::path& path) {
  if (IsUrl(path)) return StoreFor(path).Stat({path}).at(0).size;
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

PathMemory::PathMemory(std::span<const fs::path> ahead) : outer_(known) {
  std::vector<std::string> urls;
  for (const fs::path& path : ahead) {
    if (IsUrl(path)) urls.push_back(path);
  }
  const std::vector<ObjectInfo> found =
      urls.empty() ? std::vector<ObjectInfo>() : StoreFor(urls[0]).Stat(urls);
  for (const ObjectInfo& object : found) known_[object.url] = object;
  known = &known_;
}

PathMemory::~PathMemory() { known = outer_; }

std::optional<std::string> IdentityOf(const fs::path& path) {
  std::string local = path;
  if (IsUrl(path)) {
    // One store has several schemes, such as s3 and s3a.
    const std::string url = WithoutTags(path);
    local = url.substr(url.find("://") + 3);
    if (!url.starts_with("file:") && !url.starts_with("local:")) return "//" + local;
  }
  struct stat status{};
  if (stat(local.c_str(), &status) != 0) return std::nullopt;
  return fmt::format("{} {}", status.st_dev, status.st_ino);
}

std::optional<std::string> StampOf(const fs::path& path) {
  if (IsUrl(path)) {
    const ObjectInfo object = StoreFor(path).Stat({path}).at(0);
    if (object.size == 0) return std::nullopt;
    return fmt::format("{} {}", object.size, object.version);
  }
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || status.st_size == 0) return std::nullopt;
  return fmt::format("{} {} {} {}", status.st_size, status.st_ino, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

fs::path AbsolutePath(const fs::path& path) {
  if (IsUrl(path)) return path;
  std::error_code error;
  fs::path absolute = fs::absolute(path, error);
  if (error) throw IoError({path}, error.value());
  return absolute;
}

fs::path RealPath(const fs::path& path) {
  if (IsUrl(path)) return path;
  std::error_code error;
  const fs::path absolute = AbsolutePath(path);
  fs::path real = fs::weakly_canonical(absolute, error);
  // weakly_canonical() looks at the file twice, and another writer may remove it in between.
  if (std::error_code ignored;
      error.value() == ENOENT && !fs::is_symlink(fs::symlink_status(absolute, ignored)))
    real = fs::weakly_canonical(absolute.parent_path(), error) / absolute.filename();
  if (error) throw IoError({path}, error.value());
  return real;
}

fs::path PathInside(const fs::path& folder, std::string_view name) {
  fs::path relative = fs::path(name).lexically_normal();
  if (relative.is_absolute() && !IsUrl(folder))
    relative = relative.lexically_relative(AbsolutePath(folder).lexically_normal());
  // A server may decode a name's dots and slashes, and "::" would chain on another URL.
  const auto holds = [&](const char* text) {
    return LowerCase(name).find(text) != std::string::npos;
  };
  const bool may_escape =
      IsUrl(folder) && std::ranges::any_of(std::array{"::", "\\", "%2e", "%2f", "%5c"}, holds);
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." || may_escape ||
      name.find('\0') != std::string_view::npos) {
    throw DataError(fmt::format("the name {} leads outside the folder {}", Quoted(name),
                                Printable(folder.native())));
  }
  return folder / relative;
}

std::vector<fs::path> ListFolder(const fs::path& folder) {
  if (IsUrl(folder)) return Sorted(Remember(StoreFor(folder).List(folder)));
  return ListLocal(folder, [](const dirent& /*entry*/) { return true; });
}

std::vector<fs::path> ListSubfolders(const fs::path& folder) {
  const auto may_be_folder = [](const dirent& entry) { return entry.d_type != DT_REG; };
  std::vector<fs::path> paths =
      IsUrl(folder) ? ListFolder(folder) : ListLocal(folder, may_be_folder);
  std::erase_if(paths, std::not_fn(IsFolder));
  return paths;
}

std::vector<fs::path> Glob(const std::string& pattern) {
  if (IsUrl(pattern)) return Sorted(Remember(StoreFor(pattern).Glob(pattern)));
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&found, globfree);
  // A folder that cannot be read may hold data, so it is not passed over.
  const auto is_fatal = [](const char* /*path*/, int errnum) {
    return errnum != ENOENT && errnum != ENOTDIR ? 1 : 0;
  };
  const int status = glob(pattern.c_str(), GLOB_NOSORT | GLOB_TILDE, is_fatal, &found);
  if (status == GLOB_NOMATCH) return {};
  if (status != 0) throw IoError({pattern}, status == GLOB_NOSPACE ? ENOMEM : EACCES);
  return Sorted({found.gl_pathv, found.gl_pathv + found.gl_pathc});
}

bool HasGzipName(const fs::path& path) {
  const std::string extension = LowerCase(path.extension().native());
  return extension == ".gz" || extension == ".tgz";
}

std::string DataExtension(const fs::path& path) {
  const fs::path name = LowerCase(fs::path(SplitQuery(path).first).filename().native());
  const fs::path last = name.extension();
  return last == ".gz" || last == ".zst" || last == ".zstd" ? name.stem().extension() : last;
}

fs::path ShardPath(std::string_view stem, std::string_view extension, uint64_t shard,
                   uint64_t shards) {
  const size_t width = std::max<size_t>(5, std::to_string(shards).size());
  return fmt::format("{}-{:0{}}-of-{:0{}}{}", stem, shard, width, shards, width, extension);
}

fs::path ShardOf(const fs::path& path, uint64_t shard, uint64_t shards) {
  fs::path stem = fs::path(path).replace_extension();
  if (HasGzipName(path)) stem.replace_extension();
  return ShardPath(stem.native(), path.native().substr(stem.native().size()), shard, shards);
}

std::optional<ShardName> ParseShardName(const fs::path& path) {
  constexpr std::string_view kDigits = "0123456789";
  const std::string name = path.filename();
  const size_t of = name.rfind("-of-");
  if (of == std::string::npos || of == 0) return std::nullopt;
  const size_t start = name.find_last_not_of(kDigits, of - 1) + 1;
  const size_t end = std::min(name.find_first_not_of(kDigits, of + 4), name.size());
  const auto number = ParseWhole(std::string_view(name).substr(start, of - start));
  const auto count = ParseWhole(std::string_view(name).substr(of + 4, end - of - 4));
  if (!number || !count) return std::nullopt;
  return ShardName{name.substr(0, start), *number, *count};
}

fs::path SidecarPath(const fs::path& data) {
  const auto [path, query] = SplitQuery(data);
  return path + ".hri" + query;
}

fs::path IdxPath(const fs::path& data) {
  const auto [path, query] = SplitQuery(data);
  return fs::path(path).replace_extension(".idx").native() + query;
}

fs::path DaliIndexPath(const fs::path& data) {
  const auto [path, query] = SplitQuery(data);
  return path + ".idx" + query;
}

void TryRemove(const fs::path& path) {
  std::error_code error;
  fs::remove(path, error);
}

void SyncFolder(const fs::path& folder) {
  const Descriptor opened(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  // A folder that we may only write to cannot be synced, nor can those of some file systems.
  if (opened ? fsync(opened.get()) == 0 || errno == EINVAL : errno == EACCES) return;
  const int errnum = errno;
  throw IoError({folder}, errnum);
}

}  // namespace headrace
