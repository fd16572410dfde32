#include "codec/planner.h"

#include "codec/list_statistics.h"

namespace headrace {

Plan Planner::Best(const List& list, EncodingSet allowed) {
  using enum EncodingId;
  if (list.bytes.empty()) return {0, 0, [](Buffer& /*out*/) {}};
  ListStatistics stats(list);
  if (stats.range() == 0) allowed &= SetOf({kRaw, kPacked, kZstd});
  EncodingSet here = allowed & shortlist;
  if ((allowed & SetOf({kRuns})) != 0 && stats.runs() <= stats.count / 4) {
    // The other encodings do better on the runs' values than on the list itself.
    here = allowed & SetOf({kRaw, kPacked, kRuns, kPatched});
  }
  Plan best;
  for (const Encoding* encoding : Encodings()) {
    if ((here & SetOf({encoding->id})) == 0) continue;
    Plan plan = encoding->plan(stats, allowed, best.cost, *this);
    if (plan) plan.cost += plan.cost * encoding->decode_penalty / 100;
    if (plan.cost < best.cost) best = std::move(plan);
  }
  return best;
}

Plan LeafPlan(EncodingId id, uint64_t cost, std::function<void(Buffer&)> write) {
  return LayerPlan(id, cost, std::move(write), {});
}

Plan LayerPlan(EncodingId id, uint64_t cost, std::function<void(Buffer&)> write,
               std::vector<Plan> lists) {
  Plan plan{8 + cost, SetOf({id})};
  for (const Plan& list : lists) {
    plan.cost += list.cost;
    plan.uses |= list.uses;
  }
  plan.write = [id, write = std::move(write), lists = std::move(lists)](Buffer& out) {
    out.AppendValue(id);
    write(out);
    for (const Plan& list : lists) list.write(out);
  };
  return plan;
}

}  // namespace headrace
