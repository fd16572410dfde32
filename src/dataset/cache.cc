#include "dataset/cache.h"

#include "base/partition.h"
#include "base/text.h"
#include "column/builder.h"
#include "column/interleave.h"
#include "formats/pack/format.h"
#include "io/path_lock.h"
#include "io/paths.h"
#include "io/ram_sink.h"
#include "pack/file.h"
#include "pack/writer.h"
#include "views/at_epoch.h"
#include "views/metered.h"
#include "views/view.h"

namespace headrace {
namespace {

// The schema is given because a pack keeps no defaults.
OpenOptions OptionsLike(const Table& table) {
  return PackOptionsLike(table.traits(), *table.schema());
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
  WritePackTo(sink, *Metered(table, meter), std::move(metadata), {}, FingerprintOfCache(table));
}

}  // namespace

TablePtr CacheInRam(const Table& table) {
  RamSink sink;
  WriteCache(sink, table, table.metadata());
  return OpenMemoryPack({{}, OptionsLike(table)}, {sink.Finish(std::string(kRamCacheName))});
}

TablePtr PackInRam(const Batch& batch, const Traits& like) {
  const auto schema = std::make_shared<const Schema>(CheckUsersBatch(batch, "with_columns"));
  uint64_t bytes = batch.num_rows;
  for (const auto& column : batch.columns) bytes += SizeInMemory(*column);
  const uint64_t groups = std::min<uint64_t>(CeilDiv(bytes, kGroupBytes), batch.num_rows);
  RamSink sink;
  PackWriter writer(sink, *schema);
  for (uint64_t group = 0; group < groups; ++group) {
    const Range rows = EvenPart(batch.num_rows, group, groups);
    Batch part = EmptyBatch(schema);
    part.num_rows = rows.size();
    for (size_t i = 0; i < schema->size(); ++i)
      AppendRows(*batch.columns[i], rows, *part.columns[i]);
    writer.Write(EncodedGroup(part));
  }
  writer.Finish();
  return OpenMemoryPack({{}, PackOptionsLike(like, *schema)}, {sink.Finish("the added columns")});
}

TablePtr CacheInFile(const Table& table, const std::filesystem::path& path) {
  const std::string key = CacheKeyOf(table);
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
