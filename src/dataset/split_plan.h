// Splits for a cluster: as Dataset::Splits(), but the pass over record files is made by other
// processes, a file each, which need share nothing with this one but the files.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "headrace/dataset.h"

namespace headrace {

struct Opening;

class SplitPlan {
 public:
  struct Result {
    std::vector<Dataset> splits{};
    std::vector<std::string> warnings{};
  };

  // `dataset` is as Dataset::Open() gave it. With a `count` of 0 there is a split for each of the
  // cluster's `cores`, or as many more or fewer as keep them of a useful size.
  SplitPlan(Dataset dataset, uint64_t count, uint64_t cores);

  // The size of the files.
  [[nodiscard]] uint64_t bytes() const;

  // Lists a job for each file, or none if the format needs no pass.
  [[nodiscard]] std::vector<std::string> Jobs() const;
  // Runs a job, in any process. Its report holds what the file's records are, and where to cut
  // them.
  static std::string Run(std::string_view job);
  // Takes each job's report, in order. It throws as Dataset::schema() would, and reads no record.
  [[nodiscard]] Result Finish(std::span<const std::string> reports) const;

 private:
  [[nodiscard]] const Opening& opening() const;

  Dataset dataset_;
  uint64_t count_;
  uint64_t cores_;
};

}  // namespace headrace
