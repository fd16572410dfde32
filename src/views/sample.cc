#include "views/sample.h"

#include <algorithm>
#include <cmath>

#include "base/permutation.h"
#include "base/text.h"
#include "views/row_views.h"

namespace headrace {
namespace {

// The numbers of a recipe are the length, the seed, and then the running sum of the rows' shares.
constexpr size_t kFirstSum = 2;

// Saved states depend on the draws, so they must never change.
TablePtr DrawRows(TablePtr base, std::vector<uint64_t> given) {
  // The salt keeps the draws independent of Batch.seeds, whose seed is often the same number.
  constexpr uint64_t kSalt = 0x73616d706c65;
  const auto numbers = std::make_shared<const std::vector<uint64_t>>(std::move(given));
  const auto base_row = [numbers](uint64_t row, uint64_t epoch) -> uint64_t {
    const auto sums = std::span(*numbers).subspan(kFirstSum);
    const uint64_t point = DrawBelow(RowSeed((*numbers)[1] ^ kSalt, epoch, row), sums.back());
    return std::ranges::upper_bound(sums, point) - sums.begin();
  };
  return PickRows(std::move(base), {numbers->front(), base_row, ViewKind::kSample, numbers});
}

}  // namespace

TablePtr SampleRows(TablePtr base, std::span<const double> weights, std::optional<uint64_t> length,
                    uint64_t seed) {
  RequireFixedRows(*base, "sample");
  if (weights.size() != base->rows()) {
    throw UsageError(fmt::format("sample needs a weight for each of {}, got {}",
                                 Counted(base->rows(), "row"), weights.size()));
  }
  const double largest = LargestWeight(weights, "row");
  if (length.value_or(0) >= kTooManyRows)
    throw UsageError("a sample must have fewer than 2^62 rows");
  // The shares are whole numbers, so that every machine agrees, and their sum is below 2^63.
  const auto scale = static_cast<double>(uint64_t{1} << (63 - BitWidth(weights.size())));
  std::vector<uint64_t> numbers = {length.value_or(weights.size()), seed};
  numbers.reserve(kFirstSum + weights.size());
  uint64_t sum = 0;
  for (const double weight : weights)
    numbers.push_back(sum += static_cast<uint64_t>(std::ceil(weight / largest * scale)));
  return DrawRows(std::move(base), std::move(numbers));
}

TablePtr RestoreSample(const SavedView& saved) {
  const TablePtr& base = saved.bases[0];
  saved.Expect(kFirstSum + base->rows());
  const auto sums = std::span(saved.numbers).subspan(kFirstSum);
  if (saved.numbers[0] >= kTooManyRows || sums.empty() || sums.back() == 0 ||
      !std::ranges::is_sorted(sums))
    ThrowUnfitParts();
  return DrawRows(base, saved.numbers);
}

}  // namespace headrace
