// Layers for callers that have chosen them already.
#pragma once

#include "codec/encoding.h"

namespace headrace {

using PlanList = std::function<Plan(const List&)>;

// `list` is not empty.
Plan RunsLayer(const List& list, Planner& planner, const PlanList& plan_lengths,
               const PlanList& plan_values);
Plan DeltaLayer(const List& list, Planner& planner, const PlanList& plan_differences);

// `ranks` are in the planner's dictionary, and are stored in one of `allowed`.
Plan DictionaryLayer(const List& ranks, EncodingSet allowed, Planner& planner);

// Stores `list` as what `plan_rest` makes of `stand_ins`, but for the values where `is_patch`
// is 1. There, `stand_ins` is overwritten with a neighbour, which costs
// the least to store. Gives no plan if nearly all are patches.
Plan PatchedLayer(const List& list, std::span<uint8_t> is_patch, std::span<std::byte> stand_ins,
                  Planner& planner, const std::function<Plan()>& plan_rest);

}  // namespace headrace
