// What a sample shows of one column.
#pragma once

#include <string>
#include <vector>

#include "report/histogram.h"
#include "report/sample.h"

namespace headrace::report {

struct CommonValue {
  std::string_view value;  // points into the sample
  uint64_t count = 0;
};

// The statistics of one column. Members that do not apply to the column's type are left empty.
struct Profile {
  uint64_t present = 0;  // the number of rows that are not missing
  Histogram lengths{};   // values in each row, if the column is ragged
  Histogram values{};    // numbers, or the sizes of byte strings and text

  // For byte strings and text, `common` counts the first kMostDistinct distinct short values
  // exactly. `has_uncounted` is set if there were any others.
  static constexpr size_t kMostDistinct = 1000;
  std::vector<CommonValue> common{};  // the most frequent first
  bool has_uncounted = false;
};

Profile ProfileColumn(const Sample& sample, size_t field);

// Returns value number `index` of a numeric column, counted across all rows.
Number NumberAt(const Column& column, uint64_t index);

}  // namespace headrace::report
