#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace headrace {

struct Discovery {
  std::vector<std::filesystem::path> files;
  std::vector<std::filesystem::path> class_folders;  // each holds a folder of images for each class
  std::filesystem::path tfds_folder;                 // if a path is one
  std::vector<uint64_t> declared_records;            // for each file, or for none
  std::vector<std::string> warnings;
  std::vector<std::string> gaps{};  // warnings of shards that are missing or left over
};

// The data that `paths` name: each is a file, a folder, a glob, `name@N` or a Megatron prefix.
// `split` picks from a TFDS folder. Throws IoError if a path names nothing.
Discovery Discover(const std::vector<std::filesystem::path>& paths, const std::string& split);

}  // namespace headrace
