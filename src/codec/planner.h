#pragma once

#include "codec/encoding.h"
#include "codec/scratch.h"

namespace headrace {

class Dictionary;  // codec/dictionary.h

// Searches for the cheapest way to store a list. A plan points into the list and the scratch.
class Planner {
 public:
  // Returns the cheapest plan among `allowed`, which must include raw. Each layer narrows the
  // choice for the lists within it.
  Plan Best(const List& list, EncodingSet allowed);

  CodecScratch& scratch;
  const Dictionary* dictionary = nullptr;  // if set, it has a rank for each of the array's values
  unsigned mantissa_bits = 0;              // 0 unless the values are floats
  // Best() tries only these encodings, unless the list has long runs.
  EncodingSet shortlist = ~EncodingSet{0};
  unsigned deltas = 0;  // how many delta layers enclose the list
};

// Returns a plan that stores `id`, and then whatever `write` appends, which takes `cost` bits.
Plan LeafPlan(EncodingId id, uint64_t cost, std::function<void(Buffer&)> write);

// Returns a plan that stores `id`, then the `cost` bits that `write` appends, and then `lists`.
Plan LayerPlan(EncodingId id, uint64_t cost, std::function<void(Buffer&)> write,
               std::vector<Plan> lists);

// Moves the plans into a vector, which an initializer list would copy.
template <class... Plans>
std::vector<Plan> Lists(Plans... plans) {
  std::vector<Plan> lists;
  lists.reserve(sizeof...(plans));
  (lists.push_back(std::move(plans)), ...);
  return lists;
}

}  // namespace headrace
