// Splits such as "train" and "test", and choosing among them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace headrace {

struct NamedSplit {
  std::string name;
  std::vector<std::filesystem::path> files{};  // those that are there
  std::vector<std::string> warnings{};         // to give if the split is read
};

// Divides files by the split that their paths below `folder` name, by Hugging Face's rules. Returns
// none if no path names one. Every split warns of the files that are in none.
std::vector<NamedSplit> SplitsByName(const std::vector<std::filesystem::path>& files,
                                     const std::filesystem::path& folder);

// Returns whether a folder of this name holds a split.
bool NamesSplit(const std::string& folder);

// Returns the split called `name`. An empty name picks the only split that has files, or else
// "train", with a warning that names `folder`. Throws UsageError if there is no such split.
NamedSplit PickSplit(std::vector<NamedSplit> splits, const std::string& name,
                     const std::filesystem::path& folder);

}  // namespace headrace
