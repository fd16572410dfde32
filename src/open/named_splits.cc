#include "open/named_splits.h"

#include <algorithm>
#include <array>

#include "base/spelling.h"
#include "base/text.h"
#include "headrace/error.h"
#include "io/paths.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

struct SplitWord {
  std::string_view word;
  std::string_view split;
};

constexpr std::array<SplitWord, 10> kSplitWords = {{{"train", "train"},
                                                    {"training", "train"},
                                                    {"validation", "validation"},
                                                    {"valid", "validation"},
                                                    {"dev", "validation"},
                                                    {"val", "validation"},
                                                    {"test", "test"},
                                                    {"testing", "test"},
                                                    {"eval", "test"},
                                                    {"evaluation", "test"}}};

// Returns the first such word in `name`, or an empty one.
SplitWord WordIn(const std::string& name) {
  constexpr std::string_view kBetweenWords = "-._ 0123456789";
  const std::string lower = LowerCase(name);
  for (size_t start = 0, end = 0; start < lower.size(); start = end + 1) {
    end = std::min(lower.find_first_of(kBetweenWords, start), lower.size());
    const auto* found =
        std::ranges::find(kSplitWords, lower.substr(start, end - start), &SplitWord::word);
    if (found != kSplitWords.end()) return *found;
  }
  return {};
}

std::string SplitIn(const std::string& name) { return std::string(WordIn(name).split); }

// "eval" and "test" name one split, but a caller who asks for "eval" means only those files.
NamedSplit OnlyWithWord(NamedSplit split, const std::string& word) {
  const auto lacks_word = [&](const fs::path& file) {
    return WordIn(file.filename()).word != word &&
           WordIn(file.parent_path().filename()).word != word;
  };
  if (!std::ranges::all_of(split.files, lacks_word)) std::erase_if(split.files, lacks_word);
  return split;
}

// Files in a folder called "data" that are named NAME-00000-of-00004 may have any split's name.
std::string SplitOfShard(const fs::path& file) {
  const std::optional<ShardName> shard = ParseShardName(file);
  const bool is_named = shard && shard->before.size() > 1 && shard->before.ends_with('-') &&
                        shard->before.find_first_of(".-") == shard->before.size() - 1;
  return is_named && AbsolutePath(file).lexically_normal().parent_path().filename() == "data"
             ? shard->before.substr(0, shard->before.size() - 1)
             : "";
}

std::string SplitOf(const fs::path& file, const fs::path& folder) {
  for (const fs::path& part : file.parent_path().lexically_relative(folder)) {
    if (NamesSplit(part)) return SplitIn(part);
  }
  return SplitIn(file.filename());
}

}  // namespace

bool NamesSplit(const std::string& folder) {
  return folder.find('=') == std::string::npos && !SplitIn(folder).empty();
}

std::vector<NamedSplit> SplitsByName(const std::vector<fs::path>& files, const fs::path& folder) {
  const bool are_shards =
      std::ranges::none_of(files, [](const fs::path& file) { return SplitOfShard(file).empty(); });
  std::vector<NamedSplit> splits;
  std::vector<fs::path> others;
  for (const fs::path& file : files) {
    const std::string name = are_shards ? SplitOfShard(file) : SplitOf(file, folder);
    auto split = std::ranges::find(splits, name, &NamedSplit::name);
    if (split == splits.end() && !name.empty()) split = splits.insert(split, {name});
    (name.empty() ? others : split->files).push_back(file);
  }
  for (NamedSplit& split : splits) {
    if (others.empty()) break;
    split.warnings.push_back(
        fmt::format("no split is named by {}, such as {}; name such files to read them",
                    Counted(others.size(), "file"), Printable(others[0].native())));
  }
  return splits;
}

NamedSplit PickSplit(std::vector<NamedSplit> splits, const std::string& name,
                     const fs::path& folder) {
  const std::string all =
      fmt::format("{} has the splits {}", Printable(folder.native()), ListNames(splits));
  const auto is_absent = [](const NamedSplit& each) { return each.files.empty(); };
  if (name.empty() && !std::ranges::all_of(splits, is_absent)) std::erase_if(splits, is_absent);
  if (name.empty() && splits.size() == 1) return splits[0];
  auto found = std::ranges::find(splits, name.empty() ? "train" : name, &NamedSplit::name);
  if (const auto* alias = std::ranges::find(kSplitWords, name, &SplitWord::word);
      found == splits.end() && alias != kSplitWords.end())
    found = std::ranges::find(splits, alias->split, &NamedSplit::name);
  if (found == splits.end()) {
    throw UsageError(fmt::format(
        "{}; {}", all,
        name.empty() ? "name one" : "none is " + QuotedWithHint(name, NamesOf(splits))));
  }
  if (name.empty()) found->warnings.push_back(all + "; reading \"train\"");
  return name.empty() || found->name == name ? *found : OnlyWithWord(*found, name);
}

}  // namespace headrace
