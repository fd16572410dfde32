// The view that has the rows of several tables, one table after another.
#pragma once

#include "views/view.h"

namespace headrace {

// Implements Dataset::Concat(). Throws UsageError.
TablePtr ConcatRows(const Tables& tables);

TablePtr RestoreConcat(const SavedView& saved);

}  // namespace headrace
