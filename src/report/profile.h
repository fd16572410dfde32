// What a sample shows of one column.
#pragma once

#include <string>
#include <vector>

#include "report/histogram.h"
#include "report/sample.h"

namespace headrace::report {

struct CommonValue {
  std::string_view value;  // in the sample
  uint64_t count = 0;
};

// What does not apply to the column's type is left empty.
struct Profile {
  uint64_t present = 0;  // rows
  Histogram lengths{};   // values in each row, if the column is ragged
  Histogram values{};    // numbers, or the sizes of byte strings and text

  // Of byte strings and text. Counts are exact, but only of the first kMostDistinct short values.
  static constexpr size_t kMostDistinct = 1000;
  std::vector<CommonValue> common{};  // the most frequent first
  bool has_uncounted = false;
};

Profile ProfileColumn(const Sample& sample, size_t field);

// Value number `index` of a numeric column, counted across all rows.
Number NumberAt(const Column& column, uint64_t index);

}  // namespace headrace::report
