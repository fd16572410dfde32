#include "index/index_cache.h"

#include <algorithm>

#include "base/progress.h"
#include "base/text.h"
#include "index/bundles.h"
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

// A cached index also says that the files were compared with those beside them.
std::string CacheKey(Bundle files) {
  uint64_t hash = 0;
  for (const RecordFile& file : files) {
    // A file that has a sidecar shares no index.
    const auto sidecar = files.size() == 1 && file.HasSidecar()
                             ? FileSource::Open(SidecarPath(file.source->path()))
                             : nullptr;
    for (const auto& source : {file.source, FindMxnetIndex(file), sidecar}) {
      const FileVersion version = source ? source->version() : FileVersion();
      hash = HashBytes(std::as_bytes(std::span(&version, 1)), hash);
    }
  }
  return fmt::format("version {}, {}, {:016x}", kCacheVersion, files[0].framing->name, hash);
}

FileIndex ReadSidecar(const RecordFile& file) {
  const Sidecar sidecar(*file.source, file.framing->name);
  sidecar.CheckSize();
  try {
    return {sidecar.pack(), {&file, 1}};
  } catch (const DataError& error) {
    throw sidecar.Mismatch(error.problem());
  }
}

std::optional<FileIndex> ReadCached(Bundle files) {
  const std::optional<fs::path> path = IndexCachePath(files);
  if (!path || !PathExists(*path)) return std::nullopt;
  try {
    PackFile pack(PreferMapped(FileSource::Open(*path)));
    if (pack.footer.metadata["key"] != CacheKey(files)) return std::nullopt;
    FileIndex index(std::move(pack), files);
    if (!files[0].skip_damage && !index.notes.damage.empty()) return std::nullopt;
    return index;
  } catch (const Error&) {
    return std::nullopt;
  }
}

FileIndex BuildInMemory(Bundle files, unsigned threads, ProgressMeter& progress);

void WriteIndexOf(Bundle files, const IndexJob& job, const std::function<Sink&()>& start) {
  if (files.size() == 1) return WriteIndex(files[0], job, start);
  const auto index_of = [&](const RecordFile& file) {
    return BuildInMemory({&file, 1}, 1, job.progress);
  };
  WriteJoinedIndex(files, job, index_of, start());
}

FileIndex BuildInMemory(Bundle files, unsigned threads, ProgressMeter& progress) {
  std::optional<MemorySink> sink;
  WriteIndexOf(files, {threads, {}, progress}, [&]() -> Sink& { return sink.emplace(); });
  return {PackFile(std::make_shared<MemorySource>("the index of " + files[0].name(),
                                                  std::move(sink->buffer))),
          files};
}

FileIndex BuildIndex(Bundle files, unsigned threads, ProgressMeter& progress) {
  if (const std::optional<fs::path> path = IndexCachePath(files)) {
    TrimCache();
    try {
      PackMetadata label = {{"key", CacheKey(files)}};
      if (files.size() > 1) label.emplace(kBundledPathsKey, BundledPaths(files));
      std::optional<FileSink> sink;
      WriteIndexOf(files, {threads, std::move(label), progress},
                   [&]() -> Sink& { return sink.emplace(*path, FileSinkOptions{.sync = false}); });
      sink->Commit();
      if (std::optional<FileIndex> index = ReadCached(files)) return std::move(*index);
    } catch (const IoError& error) {
      // Any other failure shows that the cache is read-only or full.
      if (std::ranges::count(files, error.location().file, &RecordFile::name) > 0) throw;
    }
  }
  return BuildInMemory(files, threads, progress);
}

}  // namespace

std::optional<FileIndex> FindIndex(Bundle files) {
  // Skipping damage needs a pass of its own, since the sidecar was made before the damage.
  const bool reads_sidecar = files.size() == 1 && !files[0].skip_damage && files[0].HasSidecar();
  return reads_sidecar ? ReadSidecar(files[0]) : ReadCached(files);
}

std::optional<FileIndex> FindOrBuildIndex(Bundle files, unsigned threads,
                                          PathLock::IfTaken if_taken, ProgressMeter& progress) {
  std::optional<FileIndex> index = FindIndex(files);
  if (const auto path = index ? std::nullopt : IndexCachePath(files)) {
    std::optional<PathLock> lock;
    try {
      lock.emplace(*path, if_taken);
    } catch (const IoError&) {
      return BuildInMemory(files, threads, progress);  // the cache is read-only
    }
    if (lock->gave_up()) return std::nullopt;
    index = ReadCached(files);
    if (!index) return BuildIndex(files, threads, progress);
  }
  if (!index) return BuildInMemory(files, threads, progress);
  for (const RecordFile& file : files) progress.Skip(file.size());
  return index;
}

FileIndex RenewIndex(const RecordFile& file, unsigned threads, ProgressMeter& progress) {
  // A smaller file is quickly read again, and may be one of very many.
  constexpr uint64_t kWorthCaching = 4 << 20;
  const std::optional<fs::path> path = IndexCachePath({&file, 1});
  const bool is_cached = path && (file.size() >= kWorthCaching || PathExists(*path));
  FileIndex index = is_cached ? BuildIndex({&file, 1}, threads, progress)
                              : BuildInMemory({&file, 1}, threads, progress);
  if (!index.notes.damage.empty()) RemoveBundlesWith(file);
  return index;
}

void WriteSidecarIndex(const RecordFile& file, unsigned threads, ProgressMeter& progress) {
  const fs::path& data = file.source->path();
  std::optional<Outputs> outputs;
  WriteIndex(file, {threads, Sidecar::Label(*file.source, file.framing->name), progress},
             [&]() -> Sink& { return outputs.emplace(std::vector{data}).Add(SidecarPath(data)); });
  outputs->Commit();
}

void RemoveCachedIndexes(const RecordFile& file) {
  if (const std::optional<fs::path> path = IndexCachePath({&file, 1})) TryRemove(*path);
  RemoveBundlesWith(file);
}

}  // namespace headrace
