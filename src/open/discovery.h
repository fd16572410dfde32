// From the paths that a user gives to the list of data files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "headrace/open_options.h"
#include "open/manifest.h"

namespace headrace {

struct Discovery {
  std::vector<std::filesystem::path> files{};
  // Folders that are data in themselves, in place of files: each holds a folder for each class.
  std::vector<std::filesystem::path> folders{};
  Manifest manifest{};  // its declarations are left for Opening to read
  std::vector<std::string> warnings{};
  std::vector<std::string> gaps{};  // warnings of shards that are missing or left over
};

// What to do with files that are named as several splits, if the options name none.
enum class SeveralSplits : uint8_t {
  kReadTrain,
  kMergeInOneFolder,  // reads them all if they lie in one folder, with a warning
};

// Finds the data that `paths` name: each is a file, a folder, a glob, a brace pattern, `name@N` or
// a Megatron prefix. The options' `split` and `config` pick from a folder. Throws IoError if a path
// names nothing.
Discovery Discover(const std::vector<std::filesystem::path>& paths, const OpenOptions& options,
                   SeveralSplits several = SeveralSplits::kReadTrain);

}  // namespace headrace
