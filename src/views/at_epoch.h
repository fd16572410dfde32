// The view that fixes a table at one epoch.
#pragma once

#include "views/view.h"

namespace headrace {

// Implements Dataset::AtEpoch().
TablePtr FixEpoch(TablePtr base, uint64_t epoch);

TablePtr RestoreAtEpoch(const SavedView& saved);

}  // namespace headrace
