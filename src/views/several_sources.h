// What mixes and concatenations share: each of their rows is a row of one of several sources.
#pragma once

#include "views/view.h"

namespace headrace {

struct SourceRow {
  size_t source;
  uint64_t row;
};

// Returns the tables with the columns of the first, in types that hold the rows of all. `view`
// names the caller in errors. Throws UsageError.
Tables FitTogether(const Tables& tables, std::string_view view);

// Throws DataError unless restored sources still have the same types.
void CheckStillFit(const Tables& sources);

// Returns each source with other columns or types, as Table::WithColumns() takes them.
Tables EachWithColumns(const Tables& sources,
                       const std::optional<std::vector<std::string>>& columns,
                       const Schema& schema);

// Makes a reader of the rows that `find` names. `sources` have the same types, and must outlive it.
// If the reader is given one more column than they have, that gets each row's source, as int64.
std::unique_ptr<TableReader> NewSourcesReader(const Tables& sources,
                                              std::function<SourceRow(uint64_t row)> find,
                                              uint64_t epoch);

}  // namespace headrace
