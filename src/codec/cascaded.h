// The Cascaded codec: run-length and delta layers in turn, as told, and then bit-packing.
#pragma once

#include "codec/planner.h"
#include "headrace/cascaded.h"

namespace headrace {

// Throws UsageError.
void CheckOptions(const CascadedOptions& options);

Plan PlanCascade(const List& list, const CascadedOptions& options, Planner& planner);

}  // namespace headrace
