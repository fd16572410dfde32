#pragma once

#include "codec/encoding.h"
#include "codec/scratch.h"
#include "headrace/schema.h"

namespace headrace {

class Dictionary;       // codec/dictionary.h
struct ZstdDictionary;  // codec/encodings/zstd.h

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
  const ZstdDictionary* zstd_dictionary = nullptr;
};

// Returns the encodings among which the codec `auto` chooses for values of that dtype.
EncodingSet AutoEncodings(DType dtype);
// Returns Planner::mantissa_bits for that dtype.
unsigned MantissaBits(DType dtype);

// Writes lists one after another. Neighbours are alike, so it tries only the encodings that its
// last full search chose, as long as they cost about what they did then.
class ListWriter {
 public:
  // Returns a plan for the list among `shortlist`, in the scratch, which it resets.
  using PlanAmong = std::function<Plan(const List&, CodecScratch&, EncodingSet shortlist)>;

  // Unless `searches`, every plan is as good as the first.
  explicit ListWriter(PlanAmong plan, bool searches = true)
      : plan_(std::move(plan)), searches_(searches) {}

  // Appends the list, raw if that is no larger, and returns the encodings that it used.
  EncodingSet Append(const List& list, Buffer& out);

  CodecScratch scratch;

 private:
  static constexpr size_t kSearchEvery = 16;

  PlanAmong plan_;
  bool searches_;
  EncodingSet shortlist_ = 0;
  uint64_t cost_ = 0;
  size_t age_ = kSearchEvery;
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
