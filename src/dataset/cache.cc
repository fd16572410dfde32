#include "dataset/cache.h"

#include "base/fingerprint.h"
#include "base/text.h"
#include "column/serialize.h"
#include "dataset/metered.h"
#include "dataset/pack_format.h"
#include "io/path_lock.h"
#include "io/paths.h"
#include "io/ram_sink.h"
#include "pack/file.h"

namespace headrace {
namespace {

// The schema is given because a pack keeps no defaults.
OpenOptions OptionsLike(const Table& table) {
  const OpenOptions& own = table.opening().options;
  return {.schema = *table.schema(), .format = "pack", .threads = own.threads, .mmap = own.mmap};
}

// Changes with all that decides the table's rows: files and their versions, options and views.
std::string KeyOf(const Table& table) {
  Opening opening = table.opening();
  opening.options.threads = 0;
  opening.options.mmap = true;
  Buffer recipe;
  if (opening.pack_in_ram) {
    const Source& pack = *opening.pack_in_ram;
    recipe.AppendValue(HashBytes({pack.memory(), pack.size()}));
    opening.pack_in_ram = nullptr;
  }
  opening.AppendTo(recipe);
  table.SaveViews(recipe);
  AppendSchema(*table.schema(), recipe);
  for (const auto& file : opening.files) recipe.AppendValue(file->version());
  std::vector<std::filesystem::path> inputs = table.InputFiles();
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

// Null if the file is yet to be made, or is the cache of other rows.
std::shared_ptr<const Table> OpenCurrent(const Table& table, const std::filesystem::path& path,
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

std::shared_ptr<const Table> CacheInRam(const Table& table) {
  RamSink sink;
  WriteCache(sink, table, table.metadata());
  Opening opening({}, OptionsLike(table));
  opening.pack_in_ram = sink.Finish(std::string(Opening::kRamName));
  return OpenPacks(std::move(opening));
}

std::shared_ptr<const Table> CacheInFile(const Table& table, const std::filesystem::path& path) {
  const std::string key = KeyOf(table);
  if (auto cache = OpenCurrent(table, path, key)) return cache;
  const PathLock lock(path);
  if (auto cache = OpenCurrent(table, path, key)) return cache;

  Outputs outputs(table.InputFiles());
  PackMetadata metadata = table.metadata();
  metadata[std::string(kCacheKey)] = key;
  WriteCache(outputs.Add(path), table, std::move(metadata));
  outputs.Commit();
  if (auto cache = OpenCurrent(table, path, key)) return cache;
  throw DataError({path}, "another process replaced the cache with that of other rows");
}

}  // namespace headrace
