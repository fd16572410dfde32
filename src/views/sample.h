// The view that draws rows by weight, with replacement, anew in each epoch.
#pragma once

#include "views/view.h"

namespace headrace {

// Implements Dataset::Sample(). Throws UsageError.
TablePtr SampleRows(TablePtr base, std::span<const double> weights, std::optional<uint64_t> length,
                    uint64_t seed);

TablePtr RestoreSample(const SavedView& saved);

}  // namespace headrace
