// Which files share an index in the cache folder, and where that index lies.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "index/record_file.h"

namespace headrace {

// Cuts `files` into bundles. Unless they are very many, each file is a bundle by itself.
std::vector<Bundle> CutIntoBundles(std::span<const RecordFile> files);

// Returns where the index of `files` is cached, or nothing if it cannot be. The name follows from
// the files' paths, so that the index of a new version replaces the old one's.
std::optional<std::filesystem::path> IndexCachePath(Bundle files);

// The metadata in which the index of several files lists them, and its value.
inline constexpr std::string_view kBundledPathsKey = "paths";
std::string BundledPaths(Bundle files);

// Removes each cached index that `file` shares with other files, whichever data set they are of.
void RemoveBundlesWith(const RecordFile& file);

}  // namespace headrace
