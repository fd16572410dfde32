#pragma once

#include "codec/encoding.h"
#include "codec/scratch.h"

namespace headrace {

class Dictionary;  // codec/dictionary.h

// Searches for the cheapest way to store a list. A plan points into the list and the scratch.
class Planner {
 public:
  // Among `allowed`, which include raw. Each layer narrows the choice for the lists within it.
  Plan Best(const List& list, EncodingSet allowed);

  CodecScratch& scratch;
  const Dictionary* dictionary = nullptr;   // it ranks every value of the array
  unsigned mantissa_bits = 0;               // if the values are floats
  EncodingSet shortlist = ~EncodingSet{0};  // the others are passed over, but for long runs
  unsigned deltas = 0;                      // layers of them above the list
};

// Stores the id, then whatever `write` appends. `cost` is that of the latter.
Plan LeafPlan(EncodingId id, uint64_t cost, std::function<void(Buffer&)> write);

// The same, followed by `lists`.
Plan LayerPlan(EncodingId id, uint64_t cost, std::function<void(Buffer&)> write,
               std::vector<Plan> lists);

// The plans as a vector, with none of the copies that braces would make.
template <class... Plans>
std::vector<Plan> Lists(Plans... plans) {
  std::vector<Plan> lists;
  lists.reserve(sizeof...(plans));
  (lists.push_back(std::move(plans)), ...);
  return lists;
}

}  // namespace headrace
