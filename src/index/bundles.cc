#include "index/bundles.h"

#include <algorithm>

#include "base/text.h"
#include "io/cache_folder.h"
#include "io/paths.h"
#include "pack/file.h"

namespace headrace {
namespace {

constexpr std::string_view kBundleExtension = ".bundle";

// Up to so many files each have an index of their own, which then serves any choice of them.
constexpr size_t kMostUnbundled = 1024;
// A bundle has about so many files, or fewer that have about so many bytes.
constexpr uint64_t kBundleFiles = 256;
constexpr uint64_t kBundleBytes = uint64_t{4} << 30;

uint64_t HashOfPath(const std::string& path) { return Mix(HashBytes(AsBytes(WithoutTags(path)))); }
uint64_t HashOfRealPath(const RecordFile& file) {
  return HashOfPath(RealPath(file.source->path()));
}

bool HasOwnName(const RecordFile& file) {
  return !file.extent && !file.name().starts_with("/proc/self/fd/");
}

// The answer depends on the file alone, so adding or removing a file changes only its own bundle.
bool EndsBundle(const RecordFile& file) {
  return HashOfPath(file.source->path_text()) % kBundleBytes <
         std::max(file.size(), kBundleBytes / kBundleFiles);
}

}  // namespace

std::vector<Bundle> CutIntoBundles(std::span<const RecordFile> files) {
  const bool are_many = files.size() > kMostUnbundled;
  std::vector<std::filesystem::path> remote_sidecars;
  for (const RecordFile& file : files) {
    if (are_many && HasOwnName(file) && file.source->object() != nullptr)
      remote_sidecars.push_back(SidecarPath(file.source->path()));
  }
  const PathMemory known(remote_sidecars);

  std::vector<Bundle> bundles;
  bool is_open = false;  // whether the last bundle takes more files
  for (const RecordFile& file : files) {
    CheckInterrupt();
    const bool may_join = are_many && HasOwnName(file) && !file.HasSidecar();
    if (may_join && is_open && bundles.back()[0].is_compressed() == file.is_compressed()) {
      bundles.back() = {bundles.back().data(), bundles.back().size() + 1};
    } else {
      bundles.emplace_back(&file, 1);
    }
    is_open = may_join && !EndsBundle(file);
  }
  return bundles;
}

std::optional<std::filesystem::path> IndexCachePath(Bundle files) {
  const auto folder = HasOwnName(files[0]) ? CacheFolder() : std::nullopt;
  if (!folder) return std::nullopt;
  if (files.size() == 1) return *folder / fmt::format("{:016x}.hri", HashOfRealPath(files[0]));
  // Resolving the links of every file would take longer than the rest of opening it.
  ListHash hash;
  for (const RecordFile& file : files) hash.Add(HashOfPath(file.source->path_text()));
  return *folder / fmt::format("{:016x}{}", hash.value, kBundleExtension);
}

std::string BundledPaths(Bundle files) {
  Buffer hashes;
  for (const RecordFile& file : files) hashes.AppendValue(HashOfRealPath(file));
  return std::string(AsText(hashes.bytes()));
}

void RemoveBundlesWith(const RecordFile& file) {
  if (!HasOwnName(file)) return;
  const std::string own = BundledPaths({&file, 1});
  const auto lists_file = [&](const std::filesystem::path& path) {
    try {
      PackMetadata label = PackFile(FileSource::Open(path)).footer.metadata;
      return label[std::string(kBundledPathsKey)].find(own) != std::string::npos;
    } catch (const Error&) {
      return true;  // it is of no use to anyone
    }
  };
  for (const CacheEntry& entry : ListCache()) {
    if (entry.path.extension() == kBundleExtension && lists_file(entry.path)) TryRemove(entry.path);
  }
}

}  // namespace headrace
