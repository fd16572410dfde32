// Views that rename the columns of a table, or set those of two tables side by side.
#pragma once

#include <map>

#include "views/view.h"

namespace headrace {

// Implements Dataset::Rename(). Throws UsageError.
TablePtr RenameColumns(TablePtr base, const std::map<std::string, std::string>& names);
// Implements Dataset::Join(). Throws UsageError.
TablePtr JoinColumns(TablePtr base, TablePtr added);

// Returns the table with only the columns that `fields` number, in that order.
TablePtr KeepColumns(const Table& table, std::span<const size_t> fields);

TablePtr RestoreRenamed(const SavedView& saved);
TablePtr RestoreJoined(const SavedView& saved);

}  // namespace headrace
