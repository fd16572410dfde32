// Where the episodes of a table begin and end, and which columns have a value for each step.
#pragma once

#include "base/partition.h"
#include "table/table.h"

namespace headrace {

struct Episodes {
  // What is known of a column whose rows are whole episodes.
  struct List {
    bool is_per_step = false;
    // Marks the episodes that have steps, but no list in this column. It is empty if there is none.
    std::vector<bool> absent{};
  };

  [[nodiscard]] bool Lacks(size_t field, uint64_t episode) const {
    return !lists[field].absent.empty() && lists[field].absent[episode];
  }

  Partition steps{};          // a part for each episode
  std::vector<List> lists{};  // for each field of the table, if its rows are episodes
  std::vector<std::string> warnings{};
};

// Takes each row for an episode. The columns `named`, and those whose names begin with "steps/",
// must have a value for each step. Any other list counts as having one if it is as long as those in
// every row. Throws UsageError.
Episodes FindEpisodeRows(const TablePtr& table, std::span<const size_t> named);

// Takes each row for a step, and each run of equal values in the column `field` for an episode.
// Throws UsageError.
Episodes FindEpisodeRuns(const Table& table, size_t field);

}  // namespace headrace
