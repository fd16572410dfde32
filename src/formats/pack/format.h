// Packs as tables. Caches and spools are packs too.
#pragma once

#include "formats/format.h"

namespace headrace {

extern const Format kPackFormat;

// The decoded size at which a row group ends. Each writing thread holds a group decoded and
// encoded.
inline constexpr uint64_t kGroupBytes = 16 << 20;

// The metadata that marks a pack as a cache, and says of what.
inline constexpr std::string_view kCacheKey = "cache.key";
// The metadata in which a cache keeps its source's Traits::omission.
inline constexpr std::string_view kCacheOmission = "cache.omission";
// What errors call a pack that Dataset::Cache() keeps in RAM.
inline constexpr std::string_view kRamCacheName = "the cache in RAM";

// A pack that is no file of its own.
struct MemoryPack {
  std::shared_ptr<const Source> bytes{};  // a recipe holds a copy of them all
  // The files that the rows were read from, which a conversion must not replace.
  std::vector<std::filesystem::path> inputs{};
  std::vector<Damage> damage{};  // what was skipped in those files
};

// Returns the options that open a pack with the threads and mapping of the table that it was made
// from.
inline OpenOptions PackOptionsLike(const Traits& traits, std::optional<Schema> schema = {}) {
  return {.schema = std::move(schema),
          .format = std::string(kPackFormat.name),
          .threads = traits.threads.chosen,
          .mmap = traits.may_map};
}

TablePtr OpenPacks(Opening opening);
// `opening` has the options, and no files.
TablePtr OpenMemoryPack(Opening opening, MemoryPack pack);

class PackSet;
// Returns a reader that has a ListReader too. `packs` must outlive it.
std::unique_ptr<TableReader> NewPackReader(const PackSet& packs);

// Returns the metadata by which a pack names its classes.
PackMetadata ClassesMetadata(std::span<const std::string> classes);

// Writes all rows of `table` as a pack. A cache passes its source's `fingerprint`, which the pack
// then has in place of its own.
void WritePackTo(Sink& sink, const Table& table, PackMetadata metadata, const CodecOptions& codec,
                 std::optional<uint64_t> fingerprint = {});

}  // namespace headrace
