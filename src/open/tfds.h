// Folders that TensorFlow Datasets wrote, RLDS included. See docs/formats/tfrecord.md.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "open/manifest.h"

namespace headrace {

struct TfdsSplit {
  std::vector<std::filesystem::path> files;
  std::vector<uint64_t> records;  // the count in each file; empty if dataset_info.json does not say
  std::vector<std::string> warnings{};
};

// Lists a split's files. An empty `name` picks the only split whose files are there, or else
// "train". Throws UsageError if there is no such split, and DataError.
TfdsSplit ReadTfdsSplit(const std::filesystem::path& folder, const std::string& name);

// Adds to `manifest` what its folder's features.json declares, if there is one, and the names of
// the classes. Unknown kinds of feature are left out.
void ReadTfdsFeatures(Manifest& manifest);

// Returns the surveyed columns, with each declared column in place of the features that store it.
std::vector<ColumnSummary> ApplyDeclarations(const std::vector<ColumnSummary>& stored,
                                             const Declarations& declarations);

}  // namespace headrace
