#include "dataset/cache.h"

#include "base/fingerprint.h"
#include "base/text.h"
#include "column/serialize.h"
#include "formats/pack/format.h"
#include "io/path_lock.h"
#include "io/paths.h"
#include "io/ram_sink.h"
#include "pack/file.h"
#include "views/metered.h"

namespace headrace {
namespace {

// The schema is given because a pack keeps no defaults.
OpenOptions OptionsLike(const Table& table) {
  const Traits& traits = table.traits();
  return {.schema = *table.schema(),
          .format = std::string(kPackFormat.name),
          .threads = traits.threads.chosen,
          .mmap = traits.may_map};
}

// Returns a key that changes with all that decides the table's rows: files and their versions,
// options and views.
std::string KeyOf(const Table& table) {
  Recipe key{.is_key = true};
  table.Save(key);
  Buffer& recipe = key.bytes;
  AppendSchema(*table.schema(), recipe);
  std::vector<std::filesystem::path> inputs = InputFiles(table);
  // Sidecars come and go with no change to the rows.
  std::erase_if(inputs, [](const auto& path) { return path.extension() == ".hri"; });
  const PathMemory known(inputs);
  for (const std::filesystem::path& path : inputs) {
    CheckInterrupt();
    if (!PathExists(path)) continue;
    AppendText(AbsolutePath(path).native(), recipe);
    recipe.AppendValue(FileSource::Open(path)->version());
  }
  // New credentials do not make other rows.
  const std::string untagged = WithoutTags(std::string(AsText(recipe.bytes())));
  return fmt::format("{} {:016x}", HEADRACE_VERSION, HashBytes(AsBytes(untagged)));
}

std::optional<std::string> StoredKey(const std::shared_ptr<const FileSource>& file) {
  try {
    const PackMetadata metadata = PackFile(file).footer.metadata;
    const auto key = metadata.find(kCacheKey);
    return key == metadata.end() ? std::nullopt : std::optional(key->second);
  } catch (const DataError&) {
    return std::nullopt;
  }
}

// Opens the cache. Returns null if the file is yet to be made, or is the cache of other rows.
TablePtr OpenCurrent(const Table& table, const std::filesystem::path& path,
                     const std::string& key) {
  if (!PathExists(RealPath(path))) return nullptr;
  Discovery found;
  found.files = {path};
  Opening opening(found, OptionsLike(table));
  if (opening.bytes() == 0) return nullptr;
  const std::optional<std::string> stored = StoredKey(opening.files[0]);
  if (!stored) {
    throw UsageError(
        fmt::format("{} exists and is not a whole cache; remove it or use another path",
                    Printable(path.native())));
  }
  return *stored == key ? OpenPacks(std::move(opening)) : nullptr;
}

void WriteCache(Sink& sink, const Table& table, PackMetadata metadata) {
  if (std::string omission = table.traits().omission; !omission.empty())
    metadata[std::string(kCacheOmission)] = std::move(omission);
  ProgressMeter meter("caching", ProgressUnit::kRows);
  WritePackTo(sink, *Metered(table, meter), std::move(metadata), {}, table.fingerprint());
}

}  // namespace

TablePtr CacheInRam(const Table& table) {
  RamSink sink;
  WriteCache(sink, table, table.metadata());
  return OpenMemoryPack({{}, OptionsLike(table)}, {sink.Finish(std::string(kRamCacheName))});
}

TablePtr CacheInFile(const Table& table, const std::filesystem::path& path) {
  const std::string key = KeyOf(table);
  if (auto cache = OpenCurrent(table, path, key)) return cache;
  const PathLock lock(path);
  if (auto cache = OpenCurrent(table, path, key)) return cache;

  Outputs outputs(InputFiles(table));
  PackMetadata metadata = table.metadata();
  metadata[std::string(kCacheKey)] = key;
  WriteCache(outputs.Add(path), table, std::move(metadata));
  outputs.Commit();
  if (auto cache = OpenCurrent(table, path, key)) return cache;
  throw DataError({path}, "another process replaced the cache with that of other rows");
}

}  // namespace headrace
