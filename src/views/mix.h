// The view that draws rows from several tables in fixed proportions.
#pragma once

#include "headrace/view_options.h"
#include "views/view.h"

namespace headrace {

// Implements Dataset::Mix(). Throws UsageError.
TablePtr MixRows(const Tables& tables, std::span<const double> weights,
                 std::optional<uint64_t> length, uint64_t seed, const MixOptions& options);

TablePtr RestoreMix(const SavedView& saved);

}  // namespace headrace
