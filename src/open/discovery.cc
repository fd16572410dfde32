#include "open/discovery.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "base/text.h"
#include "headrace/error.h"
#include "io/paths.h"
#include "io/text_lines.h"
#include "open/tfds.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDigits = "0123456789";

// What writers and people leave beside their data. The first two rules are Spark's.
bool IsSideFile(const fs::path& path) {
  constexpr std::array<std::string_view, 12> kEndings = {"._COPYING_", ".crc",  ".json",  ".txt",
                                                         ".md",        ".idx",  ".index", ".lst",
                                                         ".pbtxt",     ".yaml", ".yml",   ".hri"};
  constexpr std::array<std::string_view, 3> kNames = {"README", "LICENSE", "property"};
  const std::string name = path.filename();
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos) ||
         std::ranges::any_of(kEndings, [&](std::string_view end) { return name.ends_with(end); }) ||
         std::ranges::find(kNames, name) != kNames.end();
}

// What people keep beside class folders to describe them. It is in no format that we read.
bool IsLabelFile(const fs::path& path) {
  constexpr std::array<std::string_view, 12> kExtensions = {".csv",  ".tsv",  ".txt",  ".md",
                                                            ".json", ".xml",  ".xlsx", ".mat",
                                                            ".pdf",  ".html", ".py",   ".zip"};
  return std::ranges::count(kExtensions, LowerCase(path.extension().native())) > 0 &&
         !IsFolder(path);
}

bool IsMegatronPrefix(const std::string& path) {
  return PathExists(path + ".bin") && PathExists(path + ".idx");
}

// InsightFace keeps its test sets as pickles named .bin, and Megatron its caches as .npy.
void DropCompanions(std::vector<fs::path>& paths) {
  const auto has = [&](const char* extension) {
    return std::ranges::count(paths, extension, &fs::path::extension) > 0;
  };
  const bool has_records = has(".rec");
  const bool has_tokens = has(".bin");
  std::erase_if(paths, [&](const fs::path& path) {
    return IsSideFile(path) || (has_records && path.extension() == ".bin") ||
           (has_tokens && path.extension() == ".npy");
  });
}

bool HoldsImageFiles(const fs::path& folder, int depth) {
  return depth < 4 && std::ranges::any_of(
                          ListFolder(folder),
                          [&](const fs::path& path) {
                            return IsImageName(path) ||
                                   (IsFolder(path) && HoldsImageFiles(path, depth + 1));
                          });
}

void AddFolder(const fs::path& folder, Discovery& found) {
  if (PathExists(folder / "dataset_info.json"))
    throw UsageError(Printable(folder.native()) +
                     " is a TFDS folder, which must be opened by its own name");
  std::vector<fs::path> paths = ListFolder(folder);
  DropCompanions(paths);
  if (std::ranges::any_of(paths, IsFolder) && HoldsImageFiles(folder, 0)) {
    std::erase_if(paths, IsLabelFile);
    if (const auto stray = std::ranges::find_if_not(paths, IsFolder); stray != paths.end()) {
      throw UsageError(Printable(stray->native()) +
                       " lies beside folders of images; open it by name, or move it to read those");
    }
    found.folders.push_back(AbsolutePath(folder));
    return;
  }
  for (const fs::path& path : paths) {
    const std::string name = path.filename();
    if (!IsFolder(path)) {
      found.files.push_back(path);
    } else if (const size_t equals = name.find('='); equals != std::string::npos) {
      const std::string warning =
          fmt::format("the column {} is only in the names of folders, and is not read",
                      Quoted(name.substr(0, equals)));
      if (std::ranges::count(found.warnings, warning) == 0) found.warnings.push_back(warning);
      AddFolder(path, found);
    } else {
      // It is as likely to be another split as more of this one.
      throw UsageError(fmt::format(
          "{} holds the folder {}; open that, or list the folders to read, or use a glob",
          Printable(folder.native()), Quoted(name)));
    }
  }
}

// "dir/x@3.gz" stands for "dir/x-00000-of-00003.gz" and the two after it.
bool AddShardSet(const std::string& spec, std::vector<fs::path>& files) {
  const size_t at = spec.rfind('@');
  if (at == std::string::npos) return false;
  const size_t end = std::min(spec.find_first_not_of(kDigits, at + 1), spec.size());
  const std::string suffix = spec.substr(end);
  const uint64_t shards =
      ParseWhole(std::string_view(spec).substr(at + 1, end - at - 1)).value_or(0);
  const bool is_extension = suffix.starts_with('.') && suffix.find('/') == std::string::npos;
  if (shards == 0 || !(suffix.empty() || is_extension)) return false;
  for (uint64_t shard = 0; shard < shards; ++shard) {
    files.push_back(ShardPath(spec.substr(0, at), suffix, shard, shards));
    // Opening asks a store about all the others at once.
    if ((shard == 0 || !IsUrl(spec)) && !PathExists(files.back()))
      throw IoError({files.back()}, ENOENT);
  }
  return true;
}

void AddMatches(const fs::path& pattern, Discovery& found) {
  // Opening it says whether it is missing or forbidden.
  if (IsUrl(pattern) && pattern.native().find_first_of("*?[") == std::string::npos)
    return found.files.push_back(pattern);
  std::vector<fs::path> matches = Glob(pattern);
  if (matches.empty()) throw IoError({pattern}, ENOENT);
  if (!std::ranges::all_of(matches, IsSideFile)) DropCompanions(matches);
  for (const fs::path& match : matches) {
    if (IsFolder(match)) {
      AddFolder(match, found);
    } else {
      found.files.push_back(match);
    }
  }
}

void WarnOfGaps(std::span<const fs::path> files, std::vector<std::string>& warnings) {
  std::map<std::pair<std::string, uint64_t>, std::set<uint64_t>> sets;  // by pattern and count
  for (const fs::path& file : files) {
    const std::optional<ShardName> shard = ParseShardName(file);
    if (!shard) continue;
    const std::string name = file.filename();
    const fs::path pattern =
        file.parent_path() / (shard->before + '*' + name.substr(name.rfind("-of-")));
    sets[{pattern, shard->count}].insert(shard->number);
  }
  std::set<std::string> stems;
  for (const auto& [set, found] : sets) {
    const auto& [pattern, count] = set;
    const size_t of = pattern.rfind("-of-");
    if (!stems.insert(pattern.substr(0, of) + fs::path(pattern.substr(of)).extension().native())
             .second) {
      warnings.push_back(Printable(pattern) +
                         ": shards of this name come in two counts; one set may be left over");
    }
    if (found.size() >= count) continue;
    constexpr size_t kMostListed = 10;
    std::string missing;
    size_t listed = 0;
    // Some writers count from 1.
    const uint64_t first = found.contains(count) ? 1 : 0;
    for (uint64_t shard = first; shard - first < count && listed <= kMostListed; ++shard) {
      if (found.contains(shard)) continue;
      missing +=
          listed == kMostListed ? ", ..." : fmt::format("{}{:05}", listed > 0 ? ", " : "", shard);
      ++listed;
    }
    warnings.push_back(fmt::format("{}: found {} of {} shards; missing {}", Printable(pattern),
                                   found.size(), count, missing));
  }
}

}  // namespace

bool IsImageName(const fs::path& path) {
  constexpr std::array<std::string_view, 12> kExtensions = {".jpg",  ".jpeg", ".jfif", ".png",
                                                            ".webp", ".avif", ".bmp",  ".gif",
                                                            ".tif",  ".tiff", ".ppm",  ".pgm"};
  return std::ranges::count(kExtensions, LowerCase(path.extension().native())) > 0;
}

Discovery Discover(const std::vector<fs::path>& paths, const std::string& split) {
  if (paths.empty()) throw UsageError("no path was given");
  const PathMemory known(paths);
  Discovery found;
  bool was_expanded = false;  // files named one by one are the caller's own choice
  for (const fs::path& path : paths) {
    if (path.native().find('\0') != std::string::npos) throw UsageError("a path holds a null byte");
    const std::string stem = fs::path(path).replace_extension();
    const std::optional<fs::path> tfds = IsFolder(path) ? FindTfdsFolder(path) : std::nullopt;
    if (tfds) {
      if (paths.size() > 1)
        throw UsageError(Printable(path.native()) +
                         " is a TFDS folder, which must be opened by itself");
      TfdsSplit shards = ReadTfdsSplit(*tfds, split);
      found = {std::move(shards.files), {}, {AbsolutePath(*tfds), std::move(shards.records)}};
      if (!shards.warning.empty()) found.warnings.push_back(shards.warning);
    } else if (IsFolder(path)) {
      AddFolder(path, found);
      was_expanded = true;
    } else if (path.extension() == ".idx" && IsMegatronPrefix(stem)) {
      found.files.emplace_back(stem + ".bin");
    } else if (PathExists(path)) {
      found.files.push_back(path);
    } else if (IsMegatronPrefix(path)) {
      found.files.emplace_back(path.native() + ".bin");
    } else if (!AddShardSet(path, found.files)) {
      AddMatches(path, found);
      was_expanded = true;
    }
  }
  if (found.files.empty() && found.folders.empty())
    throw DataError({paths[0]}, "there are no data files here");
  if (!found.files.empty() && !found.folders.empty())
    throw UsageError("folders of images cannot be opened together with other data");
  if (!split.empty() && found.manifest.folder.empty())
    throw UsageError("only a TFDS folder, which has a dataset_info.json, has splits by name");
  if (was_expanded) WarnOfGaps(found.files, found.gaps);
  return found;
}

}  // namespace headrace
