#include "cli/cache.h"

#include <map>

#include "base/text.h"
#include "cli/json.h"
#include "formats/spool/pack_cache.h"

namespace headrace::cli {
namespace {

std::string SourceOf(const CacheEntry& entry) {
  return entry.path.extension() == ".rows" ? SourceOfCachedPack(entry.path) : "";
}

std::string Total(std::span<const CacheEntry> entries) {
  uint64_t size = 0;
  for (const CacheEntry& entry : entries) size += entry.size;
  return fmt::format("{} in {}", HumanSize(size), Counted(entries.size(), "file"));
}

}  // namespace

std::string CacheAsText(const std::filesystem::path& folder, std::span<const CacheEntry> entries) {
  std::map<std::string_view, std::vector<CacheEntry>> kinds;
  std::map<std::string, uint64_t> packs;  // by the file that they are of
  for (const CacheEntry& entry : entries) {
    kinds[entry.kind].push_back(entry);
    if (const std::string source = SourceOf(entry); !source.empty()) packs[source] += entry.size;
  }
  std::string text = fmt::format("{}: {}\n", Printable(folder.native()), Total(entries));
  for (const auto& [kind, own] : kinds) text += fmt::format("  {}: {}\n", kind, Total(own));
  if (!packs.empty()) text += "\nThe packs are of:\n";
  for (const auto& [source, size] : packs)
    text += fmt::format("{:>10}  {}\n", HumanSize(size), Printable(source));
  return text;
}

std::string CacheAsJson(const std::filesystem::path& folder, std::span<const CacheEntry> entries) {
  const auto describe = [](const CacheEntry& entry) {
    const std::string source = SourceOf(entry);
    return fmt::format(R"({{"name":{},"kind":"{}","bytes":{},"last_used":{},"source":{}}})",
                       JsonText(entry.path.filename()), entry.kind, entry.size, entry.last_used,
                       source.empty() ? "null" : JsonText(source));
  };
  return fmt::format("{{\"folder\":{},\"entries\":{}}}\n", JsonText(folder),
                     JsonArray(entries, describe));
}

std::string ClearCache(std::span<const CacheEntry> entries) {
  for (const CacheEntry& entry : entries) {
    std::error_code error;
    std::filesystem::remove(entry.path, error);
    if (error) throw IoError({entry.path}, error.value());
  }
  return fmt::format("removed {}\n", Total(entries));
}

}  // namespace headrace::cli
