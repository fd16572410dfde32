// From the paths that a user gives to the list of data files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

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

// Finds the data that `paths` name: each is a file, a folder, a glob, `name@N` or a Megatron
// prefix. `split` picks from a TFDS folder. Throws IoError if a path names nothing.
Discovery Discover(const std::vector<std::filesystem::path>& paths, const std::string& split);

// Whether the path's extension is that of an image.
bool IsImageName(const std::filesystem::path& path);

}  // namespace headrace
