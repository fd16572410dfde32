// The view that joins the rows of a column end to end, and cuts them into windows.
#pragma once

#include "views/view.h"
#include "views/window_map.h"

namespace headrace {

// The columns that windows read, by their numbers in the base's schema.
struct WindowFields {
  size_t values = 0;
  std::optional<size_t> document{};  // without it, each row is a document
};

// Implements Dataset::Windows(). Throws UsageError.
TablePtr WindowRows(TablePtr base, WindowFields fields, const WindowOptions& options);

TablePtr RestoreWindows(const SavedView& saved);

}  // namespace headrace
