// Folders that Hugging Face's libraries wrote or downloaded. See docs/formats/huggingface.md.
#pragma once

#include "open/named_splits.h"

namespace headrace {

// Each of these returns no splits if the folder is not of its kind. They throw DataError for a
// description that is malformed.

// For a folder from `save_to_disk`, or one in the cache of the `datasets` library.
std::vector<NamedSplit> SavedSplits(const std::filesystem::path& folder);

// For a repository whose README.md lists its configurations. An empty `config` picks the default
// one. Throws UsageError if there is no such configuration.
std::vector<NamedSplit> ConfiguredSplits(const std::filesystem::path& folder,
                                         const std::string& config);

// For a repository whose data lies in folders below it, such as data/ or train/ and test/.
std::vector<NamedSplit> SplitsBelow(const std::filesystem::path& folder);

}  // namespace headrace
