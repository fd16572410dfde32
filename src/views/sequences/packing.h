// The view that fits whole rows into rows of one length.
#pragma once

#include "headrace/view_options.h"
#include "views/view.h"

namespace headrace {

// Implements Dataset::PackSequences(). Throws UsageError.
TablePtr PackRows(TablePtr base, const std::vector<std::string>& columns, uint64_t length,
                  const PackingOptions& options);

TablePtr RestorePacked(const SavedView& saved);

}  // namespace headrace
