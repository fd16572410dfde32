// The view that has a row for each step of each episode, with the values of its neighbours.
#pragma once

#include "headrace/view_options.h"
#include "views/view.h"

namespace headrace {

// Implements Dataset::Steps(). Throws UsageError.
TablePtr StepRows(TablePtr base, const StepOffsets& offsets,
                  const std::optional<std::string>& episode);

TablePtr RestoreSteps(const SavedView& saved);

}  // namespace headrace
