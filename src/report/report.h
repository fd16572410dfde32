// A data set as HTML, with no script and nothing to fetch. Both forms take bounded memory and have
// a bounded size, and all their text from files is escaped.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "headrace/dataset.h"

namespace headrace::report {

// Writes a whole page to `path`, titled after the paths in `opened`. `dataset` must not be a view,
// since the page's exact figures are those of its files.
void WritePage(const Dataset& dataset, std::span<const std::filesystem::path> opened,
               const std::filesystem::path& path);

// Whether the row count and the schema are known, or can be found in a moment.
bool IsQuickToCount(const Dataset& dataset);

// Returns a short report to embed in a notebook. It makes no long pass over the files.
std::string Brief(const Dataset& dataset);

}  // namespace headrace::report
