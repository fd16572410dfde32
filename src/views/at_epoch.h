// The view that fixes a table at one epoch.
#pragma once

#include "views/view.h"

namespace headrace {

// Implements Dataset::AtEpoch().
TablePtr FixEpoch(TablePtr base, uint64_t epoch);

// Returns the fingerprint of a cache of `table`, which has the rows of epoch 0 in every epoch.
uint64_t FingerprintOfCache(const Table& table);

TablePtr RestoreAtEpoch(const SavedView& saved);

}  // namespace headrace
