#include "views/mix_map.h"

#include <algorithm>
#include <numeric>

#include "base/permutation.h"
#include "views/view.h"

namespace headrace {
namespace {

// Where stratum `i` starts, of `strata` that cut [0, total) evenly.
uint64_t StartOf(uint64_t i, uint64_t strata, uint64_t total) {
  return static_cast<uint64_t>((Wide{i} * total + strata - 1) / strata);
}

}  // namespace

MixMap::MixMap(std::vector<Source> sources, uint64_t seed, bool advance)
    : sources_(std::move(sources)), starts_{0}, seed_(Mix(seed + 1)) {
  for (const Source& source : sources_) {
    starts_.push_back(starts_.back() + source.taken);
    if (advance) orders_.emplace_back(source.rows, seed_, orders_.size());
  }
}

// One place at random within the stratum. Together they are a sample that is both even and sorted.
uint64_t MixMap::Draw(uint64_t stratum, uint64_t strata, uint64_t total, uint64_t key) const {
  const uint64_t start = StartOf(stratum, strata, total);
  return start + Mix(Mix(seed_ + key) + stratum) % (StartOf(stratum + 1, strata, total) - start);
}

SourceRow MixMap::operator()(uint64_t row, uint64_t epoch) const {
  // The sources are halved until one is left. The half that gives fewer rows has such a sample of
  // the places, and the other half has the rest.
  size_t first = 0;
  for (size_t end = sources_.size(); end - first > 1;) {
    const size_t middle = (first + end) / 2;
    const uint64_t total = starts_[end] - starts_[first];
    const uint64_t left = starts_[middle] - starts_[first];
    const uint64_t fewer = std::min(left, total - left);
    bool is_of_fewer = false;
    if (fewer > 0) {
      const auto stratum = static_cast<uint64_t>(Wide{row} * fewer / total);
      const uint64_t drawn = Draw(stratum, fewer, total, 2 * middle);
      is_of_fewer = row == drawn;
      row = is_of_fewer ? stratum : row - stratum - (row > drawn ? 1 : 0);
    }
    (is_of_fewer == (left == fewer) ? end : first) = middle;
  }
  const auto [rows, taken] = sources_[first];
  if (!orders_.empty())
    return {first, orders_[first](static_cast<uint64_t>((Wide{epoch} * taken + row) % rows))};
  // A last, partial pass is spread over the whole source, which may well be sorted.
  const uint64_t partial = taken % rows;
  return {first,
          row < taken - partial ? row % rows : Draw(row % rows, partial, rows, 2 * first + 1)};
}

std::vector<uint64_t> Apportion(std::span<const double> weights, uint64_t total) {
  const double largest = LargestWeight(weights, "data set");
  // In whole numbers from here on, so that every machine agrees.
  std::vector<uint64_t> shares;
  for (const double weight : weights)
    shares.push_back(static_cast<uint64_t>(weight / largest * 0x1p52));
  const Wide sum = std::accumulate(shares.begin(), shares.end(), Wide{0});
  std::vector<uint64_t> counts;
  for (const uint64_t share : shares)
    counts.push_back(static_cast<uint64_t>(Wide{share} * total / sum));
  // What rounding down left goes to those that lost the most by it.
  std::vector<size_t> losers(shares.size());
  std::iota(losers.begin(), losers.end(), 0);
  std::ranges::stable_sort(losers, std::greater(),
                           [&](size_t i) { return Wide{shares[i]} * total % sum; });
  losers.resize(total - std::accumulate(counts.begin(), counts.end(), uint64_t{0}));
  for (const size_t i : losers) ++counts[i];
  return counts;
}

}  // namespace headrace
