#include "dataset/split_plan.h"

#include <algorithm>

#include "dataset/formats.h"
#include "formats/file_splits.h"

namespace headrace {
namespace {

constexpr uint64_t kSmallestSplit = 1 << 20;
constexpr uint64_t kLargestSplit = 128 << 20;

}  // namespace

SplitPlan::SplitPlan(Dataset dataset, uint64_t count, uint64_t cores)
    : dataset_(std::move(dataset)), count_(count), cores_(cores) {
  if (count > 1'000'000) throw UsageError("the number of splits must be from 1 to 1000000");
  if (count > 0) return;
  // Folders of images have no size until every image has been looked at.
  const uint64_t worthwhile = bytes() > 0 ? CeilDiv(bytes(), kSmallestSplit) : cores;
  count_ = std::max({std::min(cores, worthwhile), CeilDiv(bytes(), kLargestSplit), uint64_t{1}});
}

const Opening& SplitPlan::opening() const { return dataset_.table()->sources().front()->opening(); }

uint64_t SplitPlan::bytes() const { return opening().bytes(); }

std::vector<std::string> SplitPlan::Jobs() const {
  const SplitJobs* jobs = FindFormat(opening().options.format).split_jobs;
  return jobs != nullptr ? jobs->list(opening(), count_, cores_) : std::vector<std::string>();
}

std::string SplitPlan::Run(std::string_view job) {
  ByteCursor in(AsBytes(job));
  Opening one = Opening::Read(in);
  const SplitJobs* jobs = ChooseFormat(one).split_jobs;
  if (jobs == nullptr) ThrowUnfitParts();
  return jobs->run(std::move(one), in);
}

SplitPlan::Result SplitPlan::Finish(std::span<const std::string> reports) const {
  const SplitJobs* jobs = FindFormat(opening().options.format).split_jobs;
  if (jobs == nullptr || Jobs().empty())
    return {dataset_.Splits(count_), WarningsOfPass(*dataset_.table()->sources().front())};
  Result result;
  for (TablePtr& split : jobs->finish(opening(), count_, reports, result.warnings))
    result.splits.emplace_back(std::move(split));
  return result;
}

}  // namespace headrace
