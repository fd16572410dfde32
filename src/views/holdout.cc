#include "views/holdout.h"

#include <cmath>
#include <unordered_set>

#include "base/fingerprint.h"
#include "base/text.h"
#include "views/passes.h"
#include "views/row_views.h"

namespace headrace {
namespace {

// Returns the size as a number of rows. A share is rounded up, as scikit-learn rounds it.
uint64_t TestRows(TestSize size, uint64_t rows) {
  constexpr double kRoundingError = 1e-14;  // 0.07 * 100 is a little over 7
  const double* share = std::get_if<double>(&size);
  if (share != nullptr && (std::isnan(*share) || *share <= 0 || *share >= 1))
    throw UsageError(fmt::format("test_size as a share must be between 0 and 1, got {}", *share));
  const auto count =
      share == nullptr ? static_cast<uint64_t>(std::max<int64_t>(std::get<int64_t>(size), 0))
                       : static_cast<uint64_t>(
                             std::ceil(*share * static_cast<double>(rows) * (1 - kRoundingError)));
  if (count == 0 || count >= rows) {
    throw UsageError(fmt::format("test_size is {} of {}, which leaves one side empty", count,
                                 Counted(rows, "row")));
  }
  return count;
}

// Counts on which side the first groups fall, to tell when chance cannot explain their share.
class GroupTally {
 public:
  void Add(uint64_t hash, bool is_test) {
    constexpr size_t kMostGroups = 1 << 16;
    if (seen_.size() < kMostGroups && seen_.insert(hash).second && is_test) ++tests_;
  }

  [[nodiscard]] bool IsFarFrom(double share) const {
    constexpr double kDeviations = 6;
    const double expected = share * static_cast<double>(seen_.size());
    return std::abs(static_cast<double>(tests_) - expected) >
           kDeviations * std::sqrt(expected * (1 - share)) + kDeviations;
  }

 private:
  std::unordered_set<uint64_t> seen_;
  uint64_t tests_ = 0;
};

// Users' splits depend on the hash, so it must never change.
std::pair<TablePtr, TablePtr> HoldOutGroups(const TablePtr& table, double share, uint64_t seed,
                                            size_t field) {
  const Field& group = (*table->schema())[field];
  CheckKeyColumn(group, "by");
  const auto bound = static_cast<uint64_t>(share * 0x1p64);
  std::vector<uint64_t> train;
  std::vector<uint64_t> test;
  GroupTally tally;
  ForEachKey(*table, field, "splitting", [&](uint64_t row, std::string_view key) {
    const uint64_t hash = RowSeed(seed, key.size(), HashBytes(AsBytes(key)));
    (hash < bound ? test : train).push_back(row);
    tally.Add(hash, hash < bound);
  });
  train.shrink_to_fit();
  test.shrink_to_fit();
  std::string warning;
  if (train.empty() || test.empty() || tally.IsFarFrom(share)) {
    warning = fmt::format(
        "the test side has {} of {}, where a share of {:g} was asked for; column {} has too few "
        "values, or these rows are one side of an earlier split with the same seed, so give "
        "another",
        test.size(), Counted(table->rows(), "row"), share, Quoted(group.name));
  }
  return {SelectRows(table, std::move(train)), SelectRows(table, std::move(test), warning)};
}

}  // namespace

std::pair<TablePtr, TablePtr> HoldOut(const TablePtr& table, TestSize size, uint64_t seed,
                                      std::optional<size_t> group_field) {
  RequireFixedRows(*table, "train_test_split");
  const uint64_t rows = table->rows();
  const uint64_t count = TestRows(size, rows);
  if (group_field) {
    const double* share = std::get_if<double>(&size);
    return HoldOutGroups(
        table, share != nullptr ? *share : static_cast<double>(count) / static_cast<double>(rows),
        seed, *group_field);
  }
  const TablePtr shuffled = ShuffleRows(table, seed);
  return {SliceRows(shuffled, count, rows - count, 1), SliceRows(shuffled, 0, count, 1)};
}

}  // namespace headrace
