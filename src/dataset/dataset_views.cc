// The methods of Dataset that make views. Each only finds its columns, and calls its view's maker.
#include "column/types.h"
#include "dataset/cache.h"
#include "headrace/dataset.h"
#include "views/at_epoch.h"
#include "views/column_views.h"
#include "views/concat.h"
#include "views/holdout.h"
#include "views/images.h"
#include "views/mix.h"
#include "views/passes.h"
#include "views/row_views.h"
#include "views/sample.h"
#include "views/sequences/packing.h"
#include "views/sequences/steps.h"
#include "views/sequences/windows.h"

namespace headrace {
namespace {

Tables TablesOf(const std::vector<Dataset>& datasets) {
  Tables tables;
  for (const Dataset& dataset : datasets) tables.push_back(dataset.table());
  return tables;
}

}  // namespace

Dataset Dataset::Mix(const std::vector<Dataset>& datasets, std::span<const double> weights,
                     std::optional<uint64_t> length, uint64_t seed, const MixOptions& options) {
  return Dataset(MixRows(TablesOf(datasets), weights, length, seed, options));
}

Dataset Dataset::Concat(const std::vector<Dataset>& datasets) {
  return Dataset(ConcatRows(TablesOf(datasets)));
}

Dataset Dataset::Slice(uint64_t start, uint64_t count, int64_t step) const {
  return Dataset(SliceRows(table_, start, count, step));
}

Dataset Dataset::Select(std::vector<uint64_t> rows) const {
  return Dataset(SelectRows(table_, std::move(rows)));
}

Dataset Dataset::Shuffle(uint64_t seed) const { return Dataset(ShuffleRows(table_, seed)); }

Dataset Dataset::Sample(std::span<const double> weights, std::optional<uint64_t> length,
                        uint64_t seed) const {
  return Dataset(SampleRows(table_, weights, length, seed));
}

std::pair<Dataset, Dataset> Dataset::TrainTestSplit(TestSize test_size, uint64_t seed,
                                                    std::optional<std::string_view> by) const {
  const auto field = by ? std::optional(FindField(schema(), *by)) : std::nullopt;
  const auto [train, test] = HoldOut(table_, test_size, seed, field);
  return {Dataset(train), Dataset(test)};
}

Dataset Dataset::Filter(const std::function<std::vector<bool>(const Batch&)>& test,
                        std::optional<std::vector<std::string>> columns) const {
  const Dataset read = columns ? WithColumns(std::move(columns)) : *this;
  return Dataset(FilterRows(table_, *read.table_, test));
}

Dataset Dataset::Windows(std::string_view column, uint64_t length, std::optional<uint64_t> stride,
                         std::optional<std::string_view> document) const {
  return Dataset(WindowRows(table_, {std::string(column)}, length,
                            {stride, std::optional<std::string>(document)}));
}

Dataset Dataset::Windows(const std::vector<std::string>& columns, uint64_t length,
                         const WindowOptions& options) const {
  return Dataset(WindowRows(table_, columns, length, options));
}

Dataset Dataset::PackSequences(const std::vector<std::string>& columns, uint64_t length,
                               const PackingOptions& options) const {
  return Dataset(PackRows(table_, columns, length, options));
}

Dataset Dataset::Steps(const StepOffsets& offsets,
                       const std::optional<std::string>& episode) const {
  return Dataset(StepRows(table_, offsets, episode));
}

Dataset Dataset::Images(std::string_view column, const ImageOptions& options) const {
  return Dataset(DecodeImages(table_, FindField(schema(), column), options));
}

Dataset Dataset::AtEpoch(uint64_t epoch) const { return Dataset(FixEpoch(table_, epoch)); }

Dataset Dataset::Rename(const std::map<std::string, std::string>& names) const {
  return Dataset(RenameColumns(table_, names));
}

Dataset Dataset::Join(const Dataset& added) const {
  return Dataset(JoinColumns(table_, added.table_));
}

Dataset Dataset::Join(const Batch& added) const {
  return Dataset(JoinColumns(table_, PackInRam(added, table_->traits())));
}

}  // namespace headrace
