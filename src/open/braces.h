// Brace patterns, by which WebDataset's users name their shards.
#pragma once

#include <string>
#include <vector>

namespace headrace {

// Expands each {a,b} and {000..146} as Bash does. Other braces stay as they are. Throws UsageError
// if there would be over a million names.
std::vector<std::string> ExpandBraces(const std::string& pattern);

}  // namespace headrace
