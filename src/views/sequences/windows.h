// The view that joins the rows of some columns end to end, and cuts them into windows.
#pragma once

#include "headrace/view_options.h"
#include "views/view.h"

namespace headrace {

// Implements Dataset::Windows(). Throws UsageError.
TablePtr WindowRows(TablePtr base, const std::vector<std::string>& columns, uint64_t length,
                    const WindowOptions& options);

TablePtr RestoreWindows(const SavedView& saved);

}  // namespace headrace
