// Statistics and histograms of a column's numbers, made in two passes.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace headrace::report {

// A type that holds every value of every numeric dtype exactly.
using Number = long double;

// The count, range and sum of some numbers. NaN and the infinities are only counted.
struct NumberSummary {
  void Add(Number value);
  [[nodiscard]] Number mean() const { return sum / static_cast<Number>(count); }

  uint64_t count = 0;
  uint64_t not_finite = 0;
  Number least = std::numeric_limits<Number>::max();
  Number most = std::numeric_limits<Number>::lowest();
  Number sum = 0;
};

// Counts numbers in bins, which are chosen from the NumberSummary of a first pass. Bins have round
// edges and equal widths. But where a long tail would leave nearly all values in the first bin, the
// widths grow geometrically.
struct Histogram {
  Histogram() = default;
  Histogram(const NumberSummary& found, bool of_integers);

  // Counts `value`, which must be one of the values that `summary` describes.
  void Add(Number value);

  NumberSummary summary;
  bool is_of_integers = false;
  bool is_logarithmic = false;
  std::vector<Number> edges;  // bin i is [edges[i], edges[i + 1]); none if no value is finite
  std::vector<uint64_t> counts;
};

}  // namespace headrace::report
