#include "table/pass_cache.h"

#include "base/crc.h"
#include "base/fingerprint.h"
#include "base/text.h"
#include "io/cache_folder.h"
#include "io/file_sink.h"
#include "io/path_lock.h"
#include "io/paths.h"
#include "table/file_table.h"

namespace headrace {
namespace {

// A file holds the result, and then a checksum that is seeded with the hash that names the file.
std::optional<Buffer> ReadStoredPass(const std::filesystem::path& path, uint64_t hash) {
  if (!PathExists(path)) return std::nullopt;
  try {
    const auto file = FileSource::Open(path);
    Buffer scratch;
    Buffer result;
    result.Append(StripChecksum(file->View(0, file->size(), scratch), hash, "a cached pass's"));
    return result;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void StorePass(const std::filesystem::path& path, uint64_t hash, ByteSpan result) {
  Buffer stored;
  stored.Append(result);
  AppendChecksum(0, hash, stored);
  FileSink sink(path, {.sync = false});
  sink.Write(stored.bytes());
  sink.Commit();
}

}  // namespace

Buffer CachedPass(const Table& table, std::string_view what, const std::function<Buffer()>& make,
                  bool is_quick) {
  const auto folder = is_quick ? std::nullopt : CacheFolder();
  if (!folder) return make();
  // The key tells of the files at these paths now, and the fingerprint of those that are open.
  const uint64_t hash =
      HashBytes(AsBytes(fmt::format("{} {} {}", what, CacheKeyOf(table), table.fingerprint())));
  const std::filesystem::path path = *folder / fmt::format("{:016x}.lengths", hash);
  if (std::optional<Buffer> stored = ReadStoredPass(path, hash)) return std::move(*stored);

  TrimCache();
  std::optional<PathLock> lock;
  try {
    lock.emplace(path);
  } catch (const IoError&) {
    return make();  // the cache is read-only
  }
  if (std::optional<Buffer> stored = ReadStoredPass(path, hash)) return std::move(*stored);
  Buffer result = make();
  try {
    StorePass(path, hash, result.bytes());
  } catch (const IoError&) {
    return result;  // the cache is full
  }
  return result;
}

}  // namespace headrace
