#include "table/file_table.h"

#include <algorithm>
#include "base/fingerprint.h"
#include "base/text.h"
#include "column/serialize.h"
#include "io/hash_sample.h"
#include "io/paths.h"

namespace headrace {
namespace {

template <class T>
std::vector<T> FromAllSources(const Table& table, std::vector<T> (FileTable::*list)() const) {
  std::vector<T> all;
  for (const FileTable* source : table.sources())
    std::ranges::move(std::invoke(list, source), std::back_inserter(all));
  return all;
}

}  // namespace

FileTable::FileTable(Opening opening)
    : Table({.threads = opening.thread_count(),
             .may_map = opening.options.mmap,
             .classes = opening.manifest.classes}),
      opening_(std::move(opening)) {}

std::vector<std::filesystem::path> FileTable::InputFiles() const {
  std::vector<std::filesystem::path> paths;
  for (const auto& file : opening_.files)
    paths.insert(paths.end(), {file->path(), SidecarPath(file->path())});
  if (const std::filesystem::path& folder = opening_.manifest.folder; !folder.empty()) {
    for (const std::string_view name : Manifest::kFileNames) paths.push_back(folder / name);
  }
  return paths;
}

DatasetInfo FileTable::DescribeAs(std::vector<ColumnSummary> columns) const {
  return {opening_.options.format, "",     opening_.files.size(),
          opening_.bytes(),        rows(), std::move(columns)};
}

void FileTable::Warn(std::string warning) {
  if (std::ranges::count(opening_.warnings, warning) == 0)
    opening_.warnings.push_back(std::move(warning));
}

uint64_t FileTable::SampledFingerprint() const {
  return sampled_.Get([&] {
    const auto sample = [&](uint64_t i) { return HashSample(*opening_.files[i]); };
    auto samples = InParallel(NumberedTasks(opening_.files.size(), sample), threads());
    ListHash hash;
    while (const std::optional<uint64_t> own = samples.Next()) hash.Add(*own);
    return hash.value;
  });
}

void FileTable::Save(Recipe& recipe) const {
  Opening saved = opening_;
  if (recipe.is_key) {
    saved.options.threads = 0;
    saved.options.mmap = true;
  }
  recipe.bytes.AppendValue(Recipe::kFiles);
  saved.AppendTo(recipe.bytes);
  SaveState(recipe);
  if (!recipe.is_key) return;
  // The version that is open counts, even if another has taken its name since.
  for (const auto& file : opening_.files) recipe.bytes.AppendValue(file->version());
}

TablePtr FileTable::WithColumns(std::optional<std::vector<std::string>> columns,
                                Schema schema) const {
  Opening again = opening_;
  again.options.columns = std::move(columns);
  again.options.schema = std::move(schema);
  again.options.defaults.clear();
  return Reopen(std::move(again));
}

DatasetInfo Describe(const Table& table) {
  const std::vector<const FileTable*> sources = table.sources();
  if (sources.size() == 1) return sources[0]->Describe();
  DatasetInfo info{"mix", "", 0, 0, table.rows()};
  for (const FileTable* source : sources) {
    const DatasetInfo own = source->Describe();
    info.files += own.files;
    info.bytes += own.bytes;
  }
  return info;
}

std::vector<std::filesystem::path> InputFiles(const Table& table) {
  return FromAllSources(table, &FileTable::InputFiles);
}

std::vector<Damage> DamageOf(const Table& table) {
  return FromAllSources(table, &FileTable::damage);
}

std::vector<std::string> WarningsOf(const Table& table) {
  // Callers tell new warnings by their place, and only the files' list can grow.
  std::vector<std::string> all = table.traits().warnings;
  std::ranges::move(FromAllSources(table, &FileTable::warnings), std::back_inserter(all));
  return all;
}

std::string WarningOf(const Damage& damage) {
  return fmt::format("{}: skipped {} at byte {}: {}", Printable(damage.file),
                     Counted(damage.size, "byte"), damage.offset, damage.problem);
}

std::string CacheKeyOf(const Table& table) {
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

}  // namespace headrace
