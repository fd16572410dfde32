// What mixes and concatenations share: each of their rows is a row of one of several sources.
#pragma once

#include "base/lazy.h"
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

// The base of a view whose bases are its sources, which all have the same types. If its schema has
// one more column than they have, that gets each row's source, as int64.
class SourcesView : public View {
 public:
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const final;

  [[nodiscard]] virtual SourceRow Find(uint64_t row, uint64_t epoch) const = 0;
  // Returns whether the reader of every source has a ListReader.
  [[nodiscard]] bool AllReadLists() const;

 protected:
  explicit SourcesView(Tables sources) : View(std::move(sources)) {}

 private:
  Lazy<bool> all_read_lists_;
};

}  // namespace headrace
