// Telling data files from what writers and people leave beside them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace headrace {

// Whether the name alone says that this is no data.
bool IsSideFile(const std::filesystem::path& path);

// Whether the path's extension is that of an image.
bool IsImageName(const std::filesystem::path& path);

// Whether this is a file that people keep beside their data to describe it, in no format that we
// read.
bool IsLabelFile(const std::filesystem::path& path);

// Whether the name is that of a file in a format whose folders are divided into splits by name.
// Folders of the other formats are read whole.
bool IsSplitByName(const std::filesystem::path& path);

// Removes the side files from the entries of a folder, and adds a warning for any that might be
// data.
void DropSideFiles(std::vector<std::filesystem::path>& paths, std::vector<std::string>& warnings);

}  // namespace headrace
