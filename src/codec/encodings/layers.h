// Plans a given layer, for callers that have already chosen it and need no search.
#pragma once

#include "codec/encoding.h"

namespace headrace {

using PlanList = std::function<Plan(const List&)>;

// RunsLayer() and DeltaLayer() plan their inner lists with the callbacks. `list` must not be empty.
Plan RunsLayer(const List& list, Planner& planner, const PlanList& plan_lengths,
               const PlanList& plan_values);
Plan DeltaLayer(const List& list, Planner& planner, const PlanList& plan_differences);

// Plans a dictionary layer. `ranks` index the planner's dictionary, and are stored in one of
// `allowed`.
Plan DictionaryLayer(const List& ranks, EncodingSet allowed, Planner& planner);

// Plans `list` as patches, where `is_patch` is 1, over the plan that `plan_rest` makes of
// `stand_ins`. At each patch `stand_ins` is first overwritten with a neighbour, which costs the
// least to store. Returns no plan if nearly all values are patches.
Plan PatchedLayer(const List& list, std::span<uint8_t> is_patch, std::span<std::byte> stand_ins,
                  Planner& planner, const std::function<Plan()>& plan_rest);

}  // namespace headrace
