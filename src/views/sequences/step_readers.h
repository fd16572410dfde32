// Reading steps, with their neighbours, from the two ways in which tables hold episodes.
#pragma once

#include "views/sequences/episodes.h"

namespace headrace {

// A column of the base, as a view of steps has it.
struct StepColumn {
  size_t field;
  std::vector<int64_t> offsets{};  // if empty, it holds one step, with no leading dimension
  size_t mask = 0;                 // with offsets, the number of its mask in the view's schema
};

// Makes the readers of a view of steps. The view's schema has `columns`, and then their masks.
class StepSource {
 public:
  virtual ~StepSource() = default;
  [[nodiscard]] virtual std::unique_ptr<TableReader> NewReader(uint64_t epoch) const = 0;
};

// StepsOfRows() takes the episodes that FindEpisodeRows() found, and StepsOfRuns() those of
// FindEpisodeRuns(). All the arguments must outlive the result.
std::unique_ptr<StepSource> StepsOfRows(const TablePtr& table, const Episodes& episodes,
                                        std::span<const StepColumn> columns);
std::unique_ptr<StepSource> StepsOfRuns(const TablePtr& table, const Episodes& episodes,
                                        std::span<const StepColumn> columns);

}  // namespace headrace
