// The Cascaded codec: as many run-length and delta layers as the options say, in turn, and then
// bit-packing.
#pragma once

#include "codec/planner.h"
#include "headrace/cascaded.h"

namespace headrace {

// Throws UsageError if the chunk size or a number of layers is out of range.
void CheckOptions(const CascadedOptions& options);

Plan PlanCascade(const List& list, const CascadedOptions& options, Planner& planner);

}  // namespace headrace
