// Format the output of `headrace info`, as a table or as JSON.
#pragma once

#include <string>

#include "headrace/dataset.h"

namespace headrace::cli {

std::string InfoAsText(const DatasetInfo& info);
std::string InfoAsJson(const DatasetInfo& info);

}  // namespace headrace::cli
