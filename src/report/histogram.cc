#include "report/histogram.h"

#include <algorithm>
#include <cmath>

namespace headrace::report {
namespace {

constexpr int kMostBins = 40;

// Returns the least number that is 1, 2 or 5 times a power of ten and is at least `width`.
Number RoundUp(Number width) {
  const Number power = std::pow(10.0L, std::floor(std::log10(width)));
  for (const int factor : {1, 2, 5}) {
    if (factor * power >= width) return factor * power;
  }
  return 10 * power;
}

std::vector<Number> EvenEdges(Number least, Number most, bool of_integers) {
  const Number width =
      least == most ? 1 : std::max(RoundUp((most - least) / kMostBins), of_integers ? 1.0L : 0.0L);
  const Number first = least == most ? least : std::min(std::floor(least / width) * width, least);
  std::vector<Number> edges = {first};
  // The loop also stops at a count of bins, since the width may be too small to change a large
  // number.
  for (int i = 1; edges.back() <= most && i <= kMostBins + 2; ++i)
    edges.push_back(first + i * width);
  return edges;
}

std::vector<Number> GrowingEdges(Number least, Number most) {
  const int step = std::ilogb(most) / kMostBins + 1;
  std::vector<Number> edges = {0, 1};
  while (edges.back() <= most) edges.push_back(std::ldexp(edges.back(), step));
  edges.erase(edges.begin(), std::ranges::upper_bound(edges, least) - 1);
  return edges;
}

}  // namespace

void NumberSummary::Add(Number value) {
  if (!std::isfinite(value)) {
    ++not_finite;
    return;
  }
  ++count;
  least = std::min(least, value);
  most = std::max(most, value);
  sum += value;
}

Histogram::Histogram(const NumberSummary& found, bool of_integers)
    : summary(found), is_of_integers(of_integers) {
  if (found.count == 0) return;
  is_logarithmic = found.least >= 0 && found.most > 256 && found.most > 25 * found.mean();
  edges = is_logarithmic ? GrowingEdges(found.least, found.most)
                         : EvenEdges(found.least, found.most, of_integers);
  counts.resize(edges.size() - 1);
}

void Histogram::Add(Number value) {
  if (!std::isfinite(value)) return;
  // Bisects with no branch on the value, which would be mispredicted every other time.
  size_t bin = 0;
  for (size_t left = counts.size(); left > 1; left -= left / 2)
    bin += static_cast<size_t>(edges[bin + left / 2] <= value) * (left / 2);
  ++counts[bin];
}

}  // namespace headrace::report
