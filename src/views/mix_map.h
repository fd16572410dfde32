#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/permutation.h"
#include "views/several_sources.h"

namespace headrace {

// Which row of which source each row of a mix is, computed per row. The sources take turns evenly.
// Each is walked in order, or if the mix advances through a permutation that goes on from one epoch
// to the next. Saved states depend on the map, so it must never change.
class MixMap {
 public:
  struct Source {
    uint64_t rows;
    uint64_t taken;  // how many rows the mix takes; 0 if the source has none
  };

  MixMap(std::vector<Source> sources, uint64_t seed, bool advance);

  [[nodiscard]] uint64_t size() const { return starts_.back(); }
  [[nodiscard]] SourceRow operator()(uint64_t row, uint64_t epoch) const;

 private:
  [[nodiscard]] uint64_t Draw(uint64_t stratum, uint64_t strata, uint64_t total,
                              uint64_t key) const;

  std::vector<Source> sources_;
  std::vector<uint64_t> starts_;  // the rows taken from the sources before each
  uint64_t seed_;
  std::vector<Permutation> orders_;  // of each source, if the mix advances
};

// Returns whole numbers in the proportions of `weights` that add up to `total`. Throws UsageError.
std::vector<uint64_t> Apportion(std::span<const double> weights, uint64_t total);

}  // namespace headrace
