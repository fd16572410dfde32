#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace headrace::report {

// It holds every value of every dtype exactly.
using Number = long double;

// What one pass over some numbers finds. NaN and the infinities are only counted.
struct NumberSummary {
  void Add(Number value);
  [[nodiscard]] Number mean() const { return sum / static_cast<Number>(count); }

  uint64_t count = 0;
  uint64_t not_finite = 0;
  Number least = std::numeric_limits<Number>::max();
  Number most = std::numeric_limits<Number>::lowest();
  Number sum = 0;
};

// What a second pass finds. Bins have round edges and one width; but where a long tail would leave
// nearly all in the first, each is some times as wide as the one before.
struct Histogram {
  Histogram() = default;
  Histogram(const NumberSummary& found, bool of_integers);

  // One of the values that the summary is of.
  void Add(Number value);

  NumberSummary summary;
  bool is_of_integers = false;
  bool is_logarithmic = false;
  std::vector<Number> edges;  // bin i is [edges[i], edges[i + 1]); none if no value is finite
  std::vector<uint64_t> counts;
};

}  // namespace headrace::report
