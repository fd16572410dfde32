// Checking all that can be checked of a data set, and going on after each fault.
#pragma once

#include <filesystem>
#include <functional>

#include "formats/verdict.h"
#include "headrace/open_options.h"

namespace headrace {

// Reads every file afresh, whatever the index cache holds. `tell` hears of each fault as it is
// found. Throws only if the paths name no files or the options are wrong.
Verdict Verify(const std::vector<std::filesystem::path>& paths, const OpenOptions& options,
               const std::function<void(const Fault&)>& tell);

}  // namespace headrace
