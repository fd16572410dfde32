#include "codec/planner.h"

#include "codec/list_statistics.h"
#include "column/types.h"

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
    // A zstd frame may only be a whole chunk, never the list within a layer.
    Plan plan = encoding->plan(stats, allowed & ~SetOf({kZstd}), best.cost, *this);
    if (plan) plan.cost += plan.cost * encoding->decode_penalty / 100;
    if (plan.cost < best.cost) best = std::move(plan);
  }
  return best;
}

EncodingSet AutoEncodings(DType dtype) {
  using enum EncodingId;
  if (IsText(dtype)) return SetOf({kRaw, kZstd});
  EncodingSet set = kLeaves | SetOf({kRuns, kDelta, kPatched, kDivisor, kDictionary});
  if (IsFloat(dtype)) set |= SetOf({kExponent});
  if (IsFloat(dtype) && SizeOf(dtype) >= 4) set |= SetOf({kDecimal});
  return set;
}

unsigned MantissaBits(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return 10;
    case DType::kBFloat16: return 7;
    case DType::kFloat32: return 23;
    case DType::kFloat64: return 52;
    default: return 0;
  }
}

EncodingSet ListWriter::Append(const List& list, Buffer& out) {
  using enum EncodingId;
  const size_t start = out.size();
  Plan plan;
  if (++age_ < kSearchEvery) plan = plan_(list, scratch, shortlist_);
  if (plan.cost > cost_ + cost_ / 4) {
    plan = plan_(list, scratch, ~EncodingSet{0});
    shortlist_ = plan.uses | kLeaves | SetOf({kPatched, kDictionary, kSplit, kZstd});
    cost_ = searches_ ? plan.cost : UINT32_MAX;
    age_ = 0;
  }
  plan.write(out);
  if (out.size() - start > list.bytes.size() && plan.uses != SetOf({kRaw})) {
    out.Resize(start);
    plan = Planner{scratch}.Best(list, SetOf({kRaw}));
    plan.write(out);
  }
  return plan.uses;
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
