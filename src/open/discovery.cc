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
#include "io/file_source.h"
#include "io/paths.h"
#include "io/text_lines.h"
#include "open/braces.h"
#include "open/folder_columns.h"
#include "open/foreign.h"
#include "open/hub.h"
#include "open/side_files.h"
#include "open/tfds.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDigits = "0123456789";

bool IsMegatronPrefix(const std::string& path) {
  return PathExists(path + ".bin") && PathExists(path + ".idx");
}

bool HoldsImageFiles(const fs::path& folder, int depth) {
  return depth < 4 && std::ranges::any_of(
                          ListFolder(folder),
                          [&](const fs::path& path) {
                            return IsImageName(path) ||
                                   (IsFolder(path) && HoldsImageFiles(path, depth + 1));
                          });
}

bool IsPlainFolder(const fs::path& path) {
  return path.filename().native().find('=') == std::string::npos && !IsSideFile(path) &&
         IsFolder(path);
}

bool HoldsSplitFiles(const fs::path& folder) {
  return IsFolder(folder) && std::ranges::any_of(ListFolder(folder), [](const fs::path& path) {
           return path.extension() != ".json" && IsSplitByName(path);
         });
}

// llm.c's magic numbers are dates in 2024.
bool HasLlmcHeader(const fs::path& path) {
  const auto file = FileSource::Open(path);
  return file->size() >= sizeof(uint32_t) && Load<uint32_t>(file->Head().data()) / 10'000 == 2024;
}

// Returns `folder`, or else the only folder below it that describes its data, as
// name/config/version does.
fs::path DescribedFolder(const fs::path& folder) {
  fs::path at = folder;
  for (int depth = 0; depth < 4; ++depth) {
    if (PathExists(at / "dataset_info.json") || PathExists(at / "dataset_dict.json")) return at;
    if (ListSubfolders(at).empty()) break;
    std::vector<fs::path> inside = ListFolder(at);
    std::erase_if(inside, [](const fs::path& path) {
      return path.filename().native().starts_with('.') || path.extension() == ".lock";
    });
    if (inside.size() != 1 || !IsFolder(inside[0])) break;
    at = inside[0];
  }
  return folder;
}

// Hugging Face's libraries have a dataset_info.json too.
bool IsTfdsFolder(const fs::path& folder) {
  if (!PathExists(folder / "dataset_info.json") || PathExists(folder / "state.json")) return false;
  const auto is_hub_data = [](const fs::path& path) {
    const std::string extension = DataExtension(path);
    return extension == ".arrow" || extension == ".jsonl" || extension == ".parquet";
  };
  return PathExists(folder / "features.json") ||
         (std::ranges::none_of(ListFolder(folder), is_hub_data) &&
          !HoldsSplitFiles(folder / "data"));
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

void WarnOfGaps(std::span<const fs::path> files, std::vector<std::string>& warnings) {
  std::map<std::pair<std::string, uint64_t>, std::set<uint64_t>> sets;  // by pattern and count
  for (const fs::path& file : files) {
    const std::optional<ShardName> shard = ParseShardName(file);
    if (!shard) continue;
    const std::string_view path = file.native();
    const std::string pattern = fmt::format("{}{}*{}", path.substr(0, path.rfind('/') + 1),
                                            shard->before, path.substr(path.rfind("-of-")));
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

// As in fsspec and Python, "**/" stands for any number of folders.
std::vector<fs::path> GlobDeeply(std::string pattern) {
  constexpr int kDeepest = 16;  // which also ends a loop of links
  const size_t at = ('/' + pattern).find("/**/");
  if (at == std::string::npos) return Glob(pattern);
  std::vector<fs::path> files;
  pattern.erase(at, 3);
  for (int depth = 0; depth <= kDeepest; ++depth, pattern.insert(at, "*/"))
    std::ranges::remove_copy_if(Glob(pattern), std::back_inserter(files), IsFolder);
  std::ranges::sort(files, {}, &fs::path::native);
  return files;
}

// Returns the last folder that holds all of `files`.
fs::path CommonFolder(std::span<const fs::path> files) {
  std::string_view common = files[0].native();
  for (const fs::path& file : files)
    common = {common.begin(), std::ranges::mismatch(common, file.native()).in1};
  return common.substr(0, common.rfind('/') + 1);
}

class Discoverer {
 public:
  Discoverer(const OpenOptions& options, SeveralSplits several)
      : options_(options), several_(several) {}

  void Add(const fs::path& path, bool is_alone) {
    const std::string stem = fs::path(path).replace_extension();
    if (IsFolder(path)) {
      const fs::path folder = DescribedFolder(path);
      IsTfdsFolder(folder) ? AddTfdsFolder(folder, is_alone) : AddFolder(folder);
    } else if (path.extension() == ".idx" && IsMegatronPrefix(stem)) {
      found_.files.emplace_back(stem + ".bin");
    } else if (PathExists(path)) {
      found_.files.push_back(path);
    } else if (IsMegatronPrefix(path)) {
      found_.files.emplace_back(path.native() + ".bin");
    } else if (!AddShardSet(path, found_.files)) {
      AddMatches(path);
    }
  }

  Discovery Finish(const fs::path& first_path) && {
    if (!options_.config.empty() && !has_configs_)
      throw UsageError("only a Hugging Face folder, whose README.md lists them, has configs");
    if (!options_.split.empty()) PickAmongOthers();
    if (found_.files.empty() && found_.folders.empty())
      throw DataError({first_path}, "there are no data files here");
    if (!found_.files.empty() && !found_.folders.empty())
      throw UsageError("folders of images cannot be opened together with other data");
    if (was_expanded_) WarnOfGaps(found_.files, found_.gaps);
    if (!found_.files.empty()) found_.manifest.columns = FindFolderColumns(FoldersOfFiles());
    return std::move(found_);
  }

 private:
  // Applies the split's name to the files that no folder's own splits have picked.
  void PickAmongOthers() {
    std::vector<fs::path> others;
    std::erase_if(found_.files, [&](const fs::path& file) {
      return !picked_.contains(file) && (others.push_back(file), true);
    });
    if (others.empty() && !picked_.empty()) return;
    const fs::path folder = others.empty() ? "" : CommonFolder(others);
    std::vector<NamedSplit> splits = SplitsByName(others, folder);
    // As for Hugging Face's library, files that name no split are "train".
    if (splits.empty() && !others.empty() && std::ranges::all_of(others, IsSplitByName))
      splits.push_back({"train", others});
    if (splits.empty()) {
      throw UsageError(
          "only a TFDS or Hugging Face folder, or files with names such as train and test, have "
          "splits by name; open the split's own folder or files instead, or divide the rows with "
          "train_test_split");
    }
    AddSplit(std::move(splits), folder);
  }

  void AddTfdsFolder(const fs::path& folder, bool is_alone) {
    if (!is_alone)
      throw UsageError(Printable(folder.native()) +
                       " is a TFDS folder, which must be opened by itself");
    TfdsSplit shards = ReadTfdsSplit(folder, options_.split);
    found_ = {std::move(shards.files),
              {},
              {AbsolutePath(folder), std::move(shards.records)},
              std::move(shards.warnings)};
    picked_.insert(found_.files.begin(), found_.files.end());
  }

  void AddFolder(const fs::path& folder) {
    was_expanded_ = true;
    tops_.push_back(folder / "");
    RefuseForeignFolder(folder);
    if (folder.extension() == ".incomplete")
      throw DataError({folder}, "the datasets library did not finish writing this folder");
    std::vector<NamedSplit> splits = SavedSplits(folder);
    if (!splits.empty()) return AddSplit(std::move(splits), folder);

    const bool is_flat = std::ranges::none_of(ListSubfolders(folder), IsPlainFolder);
    if (is_flat && several_ == SeveralSplits::kMergeInOneFolder && options_.split.empty() &&
        options_.config.empty())
      return AddMerged(folder);
    splits = ConfiguredSplits(folder, options_.config);
    has_configs_ |= !splits.empty();
    if (splits.empty() && !is_flat &&
        (HoldsSplitFiles(folder / "data") || !HoldsImageFiles(folder, 0)))
      splits = SplitsBelow(folder);
    if (!splits.empty()) return AddSplit(std::move(splits), folder);

    std::vector<fs::path> files;
    ListData(folder, files);
    splits = SplitsOfFiles(files, folder);
    if (splits.size() > (options_.split.empty() ? 1 : 0))
      return AddSplit(std::move(splits), folder);
    std::ranges::move(files, std::back_inserter(found_.files));
  }

  // Adds all files of a flat folder, and warns if opening it would give only some.
  void AddMerged(const fs::path& folder) {
    std::vector<fs::path> files;
    ListData(folder, files);
    found_.files.insert(found_.files.end(), files.begin(), files.end());
    const std::string name = Printable(folder.native());
    try {
      std::vector<NamedSplit> splits = ConfiguredSplits(folder, "");
      if (splits.size() == 1 && splits[0].files.size() < files.size())
        throw UsageError("its README lists only some of them by default");
      if (splits.empty()) splits = SplitsOfFiles(files, folder);
      if (splits.size() < 2) return;
      found_.warnings.push_back(
          fmt::format("{} has the splits {}, which are merged; name one with split= (--split)",
                      name, ListNames(splits)));
    } catch (const Error& error) {
      found_.warnings.push_back(
          fmt::format("all files of {} are merged, but {}", name, error.what()));
    }
  }

  [[nodiscard]] std::vector<NamedSplit> SplitsOfFiles(const std::vector<fs::path>& files,
                                                      const fs::path& folder) const {
    // Records may be named .bin too, and the names of record files mean nothing.
    const bool may_be_records = !files.empty() && files[0].extension() == ".bin" &&
                                !options_.dtype && !HasLlmcHeader(files[0]);
    if (may_be_records || !std::ranges::all_of(files, IsSplitByName)) return {};
    return SplitsByName(files, folder);
  }

  // Lists the data files of a folder and of its partitions, unless it has class folders.
  void ListData(const fs::path& folder, std::vector<fs::path>& files) {
    if (IsTfdsFolder(folder))
      throw UsageError(Printable(folder.native()) +
                       " is a TFDS folder, which must be opened by its own name");
    std::vector<fs::path> paths = ListFolder(folder);
    DropSideFiles(paths, found_.warnings);
    const std::vector<fs::path> subfolders = ListSubfolders(folder);
    const auto is_folder = [&](const fs::path& path) {
      return std::ranges::binary_search(subfolders, path.native(), {}, &fs::path::native);
    };
    if (std::ranges::any_of(paths, is_folder) && HoldsImageFiles(folder, 0)) {
      std::erase_if(paths, IsLabelFile);
      if (const auto stray = std::ranges::find_if_not(paths, is_folder); stray != paths.end()) {
        throw UsageError(
            Printable(stray->native()) +
            " lies beside folders of images; open it by name, or move it to read those");
      }
      found_.folders.push_back(AbsolutePath(folder));
      return;
    }
    for (fs::path& path : paths) {
      // It is as likely to be another split as more of this one.
      if (is_folder(path) && IsPlainFolder(path)) {
        throw UsageError(fmt::format(
            "{} holds the folder {}; open that, or list the folders to read, or use a glob",
            Printable(folder.native()), Quoted(path.filename().native())));
      }
      is_folder(path) ? ListData(path, files) : files.push_back(std::move(path));
    }
  }

  void AddSplit(std::vector<NamedSplit> splits, const fs::path& folder) {
    const NamedSplit split = PickSplit(std::move(splits), options_.split, folder);
    if (split.files.empty())
      throw DataError({folder}, fmt::format("no file of the split {} is here", Quoted(split.name)));
    found_.files.insert(found_.files.end(), split.files.begin(), split.files.end());
    found_.warnings.insert(found_.warnings.end(), split.warnings.begin(), split.warnings.end());
    picked_.insert(split.files.begin(), split.files.end());
    if (split.files[0].parent_path().filename().native().starts_with("partial-"))
      found_.warnings.push_back(Printable(split.files[0].parent_path().native()) +
                                " holds only the start of its split, as the Hub converted it");
  }

  void AddMatches(const fs::path& pattern) {
    const std::string& text = pattern.native();
    const size_t wildcard = text.find_first_of("*?[");
    const bool is_literal = wildcard == std::string::npos ||
                            (text.starts_with("http") && text[wildcard] == '?' &&
                             text.find('=', wildcard) != std::string::npos);  // a query
    // Opening it says whether it is missing or forbidden.
    if (IsUrl(pattern) && is_literal) return found_.files.push_back(pattern);
    std::vector<fs::path> matches = IsUrl(pattern) ? Glob(pattern) : GlobDeeply(text);
    if (matches.empty() && !IsUrl(pattern) && text.find("::") != std::string::npos)
      throw IoError({pattern}, ENOENT,
                    "no such file; \"::\" chains URLs, so give several patterns as a list");
    if (matches.empty()) throw IoError({pattern}, ENOENT);
    was_expanded_ = true;
    tops_.emplace_back(text.substr(0, text.rfind('/', wildcard) + 1));
    if (!std::ranges::all_of(matches, IsSideFile)) DropSideFiles(matches, found_.warnings);
    for (fs::path& match : matches)
      IsFolder(match) ? AddFolder(match) : found_.files.push_back(std::move(match));
  }

  // Returns for each file the folders below the highest one that the caller named, or that all
  // share.
  [[nodiscard]] std::vector<std::string_view> FoldersOfFiles() const {
    std::vector<fs::path> named = tops_;
    named.push_back(CommonFolder(found_.files));
    const size_t shared = CommonFolder(named).native().size();
    std::vector<std::string_view> below;
    for (const fs::path& file : found_.files) {
      const std::string_view rest = std::string_view(file.native()).substr(shared);
      below.push_back(rest.substr(0, rest.rfind('/') + 1));
    }
    return below;
  }

  const OpenOptions& options_;
  SeveralSplits several_;
  Discovery found_;
  std::vector<fs::path> tops_;  // the folders that were named, or that globs start in
  bool was_expanded_ = false;   // files named one by one are the caller's own choice
  std::set<fs::path> picked_;   // the files that came as a split
  bool has_configs_ = false;
};

}  // namespace

Discovery Discover(const std::vector<fs::path>& paths, const OpenOptions& options,
                   SeveralSplits several) {
  if (paths.empty()) throw UsageError("no path was given");
  std::vector<fs::path> expanded;
  for (const fs::path& path : paths) {
    if (path.native().find('\0') != std::string::npos) throw UsageError("a path holds a null byte");
    const bool exists = !IsUrl(path) && PathExists(path);
    if (!exists && path.native().starts_with("pipe:")) {
      throw UsageError(
          "a path that starts with pipe: is a command, which headrace never runs; give the URL "
          "itself, such as s3://bucket/train-{0000..0146}.tar");
    }
    for (std::string& name : exists ? std::vector{path.native()} : ExpandBraces(path))
      expanded.emplace_back(std::move(name));
  }
  const PathMemory known(expanded);
  Discoverer discoverer(options, several);
  for (const fs::path& path : expanded) discoverer.Add(path, expanded.size() == 1);
  return std::move(discoverer).Finish(paths[0]);
}

}  // namespace headrace
