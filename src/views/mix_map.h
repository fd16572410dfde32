#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace headrace {

// Which row of which source each row of a mix is, computed per row. The sources take turns evenly,
// and each is walked in order. Saved states depend on it, so it must never change.
class MixMap {
 public:
  struct Source {
    uint64_t rows;
    uint64_t taken;  // how many rows the mix takes; 0 if the source has none
  };
  struct Place {
    size_t source;
    uint64_t row;
  };

  MixMap(std::vector<Source> sources, uint64_t seed);

  [[nodiscard]] uint64_t size() const { return starts_.back(); }
  [[nodiscard]] Place operator()(uint64_t row) const;

 private:
  [[nodiscard]] uint64_t Draw(uint64_t stratum, uint64_t strata, uint64_t total,
                              uint64_t key) const;

  std::vector<Source> sources_;
  std::vector<uint64_t> starts_;  // the rows taken from the sources before each
  uint64_t seed_;
};

// Returns whole numbers in the proportions of `weights` that add up to `total`. Throws UsageError.
std::vector<uint64_t> Apportion(std::span<const double> weights, uint64_t total);

}  // namespace headrace
