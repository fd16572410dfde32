#include "index/index_cache.h"

#include "base/text.h"
#include "index/cross_checks.h"
#include "index/index_writer.h"
#include "index/sidecar.h"
#include "io/cache_folder.h"
#include "io/file_sink.h"
#include "io/outputs.h"
#include "io/paths.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

// Raise this whenever the same file would be indexed or surveyed differently.
constexpr int kCacheVersion = 3;

// Named by the file's path, so that a new version of the file replaces the old one's index.
std::optional<fs::path> CachePath(const RecordFile& file) {
  const bool has_own_name = !file.extent && !file.name().starts_with("/proc/self/fd/");
  const std::optional<fs::path> folder = has_own_name ? CacheFolder() : std::nullopt;
  if (!folder) return std::nullopt;
  uint64_t hash = 0;
  const std::string path = RealPath(file.source->path());
  for (const char c : WithoutTags(path)) hash = Mix(hash + static_cast<uint8_t>(c));
  return *folder / fmt::format("{:016x}.hri", hash);
}

// A cached index also says that the file was compared with those beside it.
std::string CacheKey(const RecordFile& file) {
  std::string key = fmt::format("version {}, {}", kCacheVersion, file.framing->name);
  const auto sidecar =
      file.HasSidecar() ? FileSource::Open(SidecarPath(file.source->path())) : nullptr;
  for (const auto& source : {file.source, FindMxnetIndex(file), sidecar}) {
    if (!source) continue;
    const FileVersion& version = source->version();
    key += fmt::format(", {} {} {} {}", version.size, version.inode, version.modified_ns,
                       version.changed_ns);
  }
  return key;
}

FileIndex ReadSidecar(const RecordFile& file) {
  const Sidecar sidecar(*file.source, file.framing->name);
  sidecar.CheckSize();
  try {
    return {sidecar.pack(), file};
  } catch (const DataError& error) {
    throw sidecar.Mismatch(error.problem());
  }
}

std::optional<FileIndex> ReadCached(const RecordFile& file) {
  const std::optional<fs::path> path = CachePath(file);
  if (!path || !PathExists(*path)) return std::nullopt;
  try {
    PackFile pack(PreferMapped(FileSource::Open(*path)));
    if (pack.footer.metadata["key"] != CacheKey(file)) return std::nullopt;
    FileIndex index(std::move(pack), file);
    if (!file.skip_damage && !index.notes.damage.empty()) return std::nullopt;
    return index;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<FileIndex> FindIndex(const RecordFile& file) {
  // Skipping damage needs a pass of its own, since the sidecar was made before the damage.
  return !file.skip_damage && file.HasSidecar() ? ReadSidecar(file) : ReadCached(file);
}

FileIndex BuildIndex(const RecordFile& file, unsigned threads, ProgressMeter& progress) {
  if (const std::optional<fs::path> path = CachePath(file)) {
    TrimCache();
    try {
      std::optional<FileSink> sink;
      WriteIndex(file, {threads, {{"key", CacheKey(file)}}, progress},
                 [&]() -> Sink& { return sink.emplace(*path, FileSinkOptions{.sync = false}); });
      sink->Commit();
      if (std::optional<FileIndex> index = ReadCached(file)) return std::move(*index);
    } catch (const IoError& error) {
      if (error.location().file == file.name()) throw;  // else the cache is read-only or full
    }
  }
  std::optional<MemorySink> sink;
  WriteIndex(file, {threads, {}, progress}, [&]() -> Sink& { return sink.emplace(); });
  return {PackFile(std::make_shared<MemorySource>("the index of " + file.name(),
                                                  std::move(sink->buffer))),
          file};
}

void WriteSidecarIndex(const RecordFile& file, unsigned threads, ProgressMeter& progress) {
  const fs::path& data = file.source->path();
  std::optional<Outputs> outputs;
  WriteIndex(file, {threads, Sidecar::Label(*file.source, file.framing->name), progress},
             [&]() -> Sink& { return outputs.emplace(std::vector{data}).Add(SidecarPath(data)); });
  outputs->Commit();
}

void RemoveCachedIndex(const RecordFile& file) {
  if (const std::optional<fs::path> path = CachePath(file)) TryRemove(*path);
}

}  // namespace headrace
