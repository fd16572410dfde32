// Listing images that lie in a folder for each class.
#pragma once

#include "open/opening.h"

namespace headrace {

struct ClassFolders {
  struct Image {
    std::filesystem::path path;
    size_t label;
  };

  // Lists the images below `opening.folders` in sorted order, and labels them as its options'
  // `classes` say. Throws UsageError and IoError.
  explicit ClassFolders(const Opening& opening);

  std::vector<Image> images;
  std::vector<std::string> classes;  // by label
  std::vector<std::string> warnings;
};

}  // namespace headrace
