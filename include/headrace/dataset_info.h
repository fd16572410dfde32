// The description of a data set's files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "headrace/schema.h"

namespace headrace {

// What the files of a data set hold.
struct DatasetInfo {
  std::string format;
  std::string payload;  // empty if the format has none
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t rows = 0;
  std::vector<ColumnSummary> columns{};
  std::vector<std::string> notes{};
  std::string compression{};
};

}  // namespace headrace
