#include "open/hub.h"

#include <fnmatch.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "base/spelling.h"
#include "base/threads.h"
#include "io/paths.h"
#include "open/json_file.h"
#include "open/side_files.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHubLibrary = "the datasets library";

// Only the files that state.json lists are the data. Others beside them are the results of `map`.
NamedSplit ReadSavedState(const fs::path& folder, const std::string& name) {
  return ReadJsonFile(folder / "state.json", kHubLibrary, [&](simdjson::dom::element state) {
    if (simdjson::dom::array picked;
        state["_indices_data_files"].get(picked) == simdjson::SUCCESS && picked.size() > 0) {
      throw DataError(
          "the rows are a selection that a release of datasets before 1.15 saved apart; load it "
          "with that release, and save it again after flatten_indices()");
    }
    NamedSplit split{name};
    if (name.empty())
      split.name = state["_split"].is_string() ? std::string_view(state["_split"]) : "train";
    for (const simdjson::dom::element file : simdjson::dom::array(state["_data_files"]))
      split.files.push_back(PathInside(folder, std::string_view(file["filename"])));
    return split;
  });
}

// In the cache, all splits share a folder, as NAME-SPLIT.arrow or NAME-SPLIT-00000-of-00004.arrow.
std::vector<NamedSplit> ReadCachedSplits(const fs::path& folder,
                                         const std::vector<fs::path>& files) {
  return ReadJsonFile(folder / "dataset_info.json", kHubLibrary, [&](simdjson::dom::element info) {
    std::vector<NamedSplit> splits;
    for (const auto [name, described] : simdjson::dom::object(info["splits"])) {
      NamedSplit& split = splits.emplace_back(NamedSplit{std::string(name)});
      for (const fs::path& file : files) {
        const std::optional<ShardName> shard = ParseShardName(file);
        const std::string stem = shard ? shard->before : file.stem().native() + '-';
        if (stem.ends_with('-' + split.name + '-') && !stem.starts_with("cache-"))
          split.files.push_back(file);
      }
    }
    return splits;
  });
}

// Appends the files below `folder`, to that depth, but for hidden ones.
void ListBelow(const fs::path& folder, size_t depth, std::vector<fs::path>& files) {
  CheckInterrupt();
  for (const fs::path& path : ListFolder(folder)) {
    if (!IsFolder(path)) {
      files.push_back(path);
    } else if (depth > 0 && !IsSideFile(path)) {
      ListBelow(path, depth - 1, files);
    }
  }
}

constexpr size_t kDeepestListing = 8;  // which also ends a loop of links

// Returns the data files that match one of a README's patterns, in which ** crosses folders.
std::vector<fs::path> MatchPattern(const fs::path& folder, const std::string& pattern,
                                   std::vector<std::string>& warnings) {
  const fs::path whole = PathInside(folder, pattern);
  const size_t wildcard = pattern.find_first_of("*?[");
  if (wildcard == std::string::npos)
    return PathExists(whole) && !IsFolder(whole) ? std::vector{whole} : std::vector<fs::path>();
  const size_t fixed = pattern.rfind('/', wildcard) + 1;
  const fs::path top = fixed == 0 ? folder : PathInside(folder, pattern.substr(0, fixed));
  const std::string rest = pattern.substr(fixed);
  const bool is_deep = rest.find("**") != std::string::npos;
  std::vector<fs::path> files;
  if (IsFolder(top))
    ListBelow(top, is_deep ? kDeepestListing : std::ranges::count(rest, '/'), files);

  std::string shallow = rest;  // "**/" may also stand for no folder
  if (const size_t at = rest.find("**/"); at != std::string::npos) shallow.erase(at, 3);
  std::erase_if(files, [&](const fs::path& file) {
    const std::string name = file.lexically_relative(top);
    return fnmatch(rest.c_str(), name.c_str(), is_deep ? 0 : FNM_PATHNAME) != 0 &&
           fnmatch(shallow.c_str(), name.c_str(), FNM_PATHNAME) != 0;
  });
  if (!rest.ends_with(".json")) DropSideFiles(files, warnings);
  return files;
}

void AddPatterns(const fs::path& folder, const YAML::Node& patterns, NamedSplit& split) {
  using Patterns = std::vector<std::string>;
  for (const std::string& pattern :
       patterns.IsSequence() ? patterns.as<Patterns>() : Patterns{patterns.as<std::string>()}) {
    const std::vector<fs::path> matches = MatchPattern(folder, pattern, split.warnings);
    if (matches.empty())
      split.warnings.push_back(
          fmt::format("the README lists {}, but no such file is there", Quoted(pattern)));
    const std::set<fs::path> earlier(split.files.begin(), split.files.end());
    std::ranges::copy_if(matches, std::back_inserter(split.files),
                         [&](const fs::path& file) { return !earlier.contains(file); });
  }
}

std::vector<NamedSplit> SplitsOfConfig(const fs::path& repository, const YAML::Node& config) {
  const fs::path folder = config["data_dir"]
                              ? PathInside(repository, config["data_dir"].as<std::string>())
                              : repository;
  const YAML::Node listed = config["data_files"];
  if (!listed) return IsFolder(folder) ? SplitsBelow(folder) : std::vector<NamedSplit>();
  std::vector<NamedSplit> splits;
  if (listed.IsSequence() && listed.size() > 0 && listed[0].IsMap()) {
    for (const YAML::Node& entry : listed)
      AddPatterns(folder, entry["path"],
                  splits.emplace_back(NamedSplit{entry["split"].as<std::string>()}));
  } else {
    AddPatterns(folder, listed, splits.emplace_back(NamedSplit{"train"}));
  }
  return splits;
}

// Returns the YAML between the two lines of dashes at the top of a README, or "".
std::string FrontMatter(const fs::path& readme) {
  constexpr uint64_t kLongest = 16 << 20;
  const auto file = FileSource::Open(readme);
  Buffer scratch;
  std::string_view text =
      WithoutByteOrderMark(AsText(file->View(0, std::min(file->size(), kLongest), scratch)));
  text.remove_prefix(std::min(text.find_first_not_of(" \r\n"), text.size()));
  const size_t end = text.find("\n---");
  if (!text.starts_with("---") || end == std::string_view::npos) return "";
  return std::string(text.substr(0, end + 1));
}

struct HubConfig {
  std::string name;
  bool is_default;
  std::vector<NamedSplit> splits;
  std::string field;  // the member of each JSON file that holds its rows, if any
};

// Lists the configurations that have files here which we may read.
std::vector<HubConfig> ReadConfigs(const fs::path& folder) {
  const fs::path readme = folder / "README.md";
  const std::string yaml = PathExists(readme) ? FrontMatter(readme) : "";
  std::vector<HubConfig> configs;
  if (yaml.find("\nconfigs:") == std::string::npos) return configs;
  try {
    for (const YAML::Node& config : YAML::Load(yaml)["configs"]) {
      if (!config.IsMap()) continue;  // old cards list only names here
      const auto name = config["config_name"].as<std::string>("default");
      std::vector<NamedSplit> splits = SplitsOfConfig(folder, config);
      const auto has_data = [](const NamedSplit& split) {
        return std::ranges::any_of(split.files, IsSplitByName) &&
               std::ranges::none_of(split.files, IsImageName);
      };
      if (std::ranges::any_of(splits, has_data))
        configs.push_back({name, config["default"].as<bool>(name == "default"), std::move(splits),
                           config["field"].as<std::string>("")});
    }
  } catch (const YAML::Exception& error) {
    throw DataError({readme},
                    fmt::format("its list of configs cannot be read ({}); mend it, or name the "
                                "data files with a glob",
                                Printable(error.what())));
  } catch (const DataError& error) {
    throw error.Within({readme});
  }
  return configs;
}

}  // namespace

std::vector<NamedSplit> SavedSplits(const fs::path& folder) {
  if (PathExists(folder / "dataset_dict.json")) {
    return ReadJsonFile(folder / "dataset_dict.json", kHubLibrary,
                        [&](simdjson::dom::element root) {
                          std::vector<NamedSplit> splits;
                          for (const std::string_view name : simdjson::dom::array(root["splits"])) {
                            const fs::path own = PathInside(folder, name);
                            splits.push_back(IsFolder(own) ? ReadSavedState(own, std::string(name))
                                                           : NamedSplit{std::string(name)});
                          }
                          return splits;
                        });
  }
  if (!PathExists(folder / "dataset_info.json")) return {};
  if (PathExists(folder / "state.json")) return {ReadSavedState(folder, "")};
  std::vector<fs::path> files = ListFolder(folder);
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".arrow"; });
  return files.empty() ? std::vector<NamedSplit>() : ReadCachedSplits(folder, files);
}

std::vector<NamedSplit> ConfiguredSplits(const fs::path& folder, const std::string& config) {
  const std::vector<HubConfig> configs = ReadConfigs(folder);
  if (configs.empty()) return {};
  auto found = config.empty() ? std::ranges::find_if(configs, &HubConfig::is_default)
                              : std::ranges::find(configs, config, &HubConfig::name);
  if (config.empty() && configs.size() == 1) found = configs.begin();
  if (found != configs.end() && !found->field.empty()) {
    throw DataError({folder / "README.md"},
                    fmt::format("the rows lie within the field {} of each file; take them out with "
                                "`jq -c '.FIELD[]'`",
                                Quoted(found->field)));
  }
  if (found != configs.end()) return found->splits;
  throw UsageError(
      fmt::format("{} has the configs {}; {}", Printable(folder.native()), ListNames(configs),
                  config.empty() ? "name one with config= (--config)"
                                 : "none is " + QuotedWithHint(config, NamesOf(configs))));
}

std::vector<NamedSplit> SplitsBelow(const fs::path& folder) {
  std::vector<fs::path> files;
  ListBelow(folder, kDeepestListing, files);
  std::erase_if(files, [](const fs::path& file) {
    return IsImageName(file) || (file.extension() != ".json" && IsLabelFile(file));
  });
  // Shards in data/ are what `push_to_hub` writes, and the library then reads nothing else.
  const auto is_outside = [&](const fs::path& file) {
    return file.parent_path() != folder / "data";
  };
  if (std::ranges::any_of(
          files, [&](const fs::path& file) { return !is_outside(file) && ParseShardName(file); }))
    std::erase_if(files, is_outside);
  std::vector<std::string> warnings;
  DropSideFiles(files, warnings);
  // Folders that name neither a split nor a column, such as en/ and fr/, may be other data sets.
  std::set<fs::path> homes;
  for (const fs::path& file : files) {
    fs::path home;
    for (const fs::path& part : file.parent_path().lexically_relative(folder)) {
      if (NamesSplit(part)) break;
      if (part != "." && part.native().find('=') == std::string::npos) home /= part;
    }
    homes.insert(home);
  }
  if (homes.size() != 1 || !std::ranges::all_of(files, IsSplitByName)) return {};
  std::vector<NamedSplit> splits = SplitsByName(files, folder);
  if (splits.empty()) splits.push_back({"train", files});
  for (NamedSplit& split : splits)
    split.warnings.insert(split.warnings.end(), warnings.begin(), warnings.end());
  return splits;
}

}  // namespace headrace
