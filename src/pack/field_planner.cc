#include "pack/field_planner.h"

#include <algorithm>
#include <numeric>

#include "base/partition.h"
#include "codec/bitpack.h"
#include "column/types.h"

namespace headrace {
namespace {

using Kind = FieldForm::Kind;

double Ratio(uint64_t a, uint64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

unsigned WidthOf(std::span<const int64_t> sorted) {
  return sorted.empty() ? 0
                        : BitWidth(static_cast<uint64_t>(sorted.back()) -
                                   static_cast<uint64_t>(sorted.front()));
}

// Whether neighbouring numbers lie much closer than others do, so that bases may pay.
bool HasLocality(std::span<const uint64_t> numbers) {
  const auto bits_between = [&](size_t a, size_t b) {
    return static_cast<int>(BitWidth(std::min(numbers[a] - numbers[b], numbers[b] - numbers[a])));
  };
  constexpr int kTrials = 64;
  int saved = 0;
  for (size_t i = 0; i < kTrials && numbers.size() > 1; ++i) {
    const size_t at = SamplePlace(i, numbers.size() - 1);
    saved += bits_between(at, SamplePlace(i + kTrials, numbers.size())) - bits_between(at, at + 1);
  }
  return saved > kTrials / 2;
}

// Returns the median of the pages' slopes, from their first number to their last.
uint64_t UsualSlope(std::span<const uint64_t> numbers, uint64_t page_rows) {
  std::vector<int64_t> slopes;
  for (size_t first = 0; first + 1 < numbers.size(); first += page_rows) {
    const size_t last = std::min(first + page_rows, numbers.size()) - 1;
    if (last > first)
      slopes.push_back(static_cast<int64_t>(numbers[last] - numbers[first]) /
                       static_cast<int64_t>(last - first));
  }
  std::ranges::sort(slopes);
  return slopes.empty() ? 0 : static_cast<uint64_t>(slopes[slopes.size() / 2]);
}

void KeepCheaper(const FieldForm& form, FieldForm& best) {
  if (form.cost < best.cost) best = form;
}

}  // namespace

FieldPlanner::FieldPlanner(const FieldInput& input, uint64_t rows, const PagePolicy& policy)
    : input_(input),
      rows_(rows),
      policy_(policy),
      values_{{input.values, rows * input.count * SizeOf(input.dtype)},
              SizeOf(input.dtype),
              IsSigned(input.dtype)},
      mappers_{FieldMapper(input.dtype)} {
  if (input.is_list()) {
    const auto* ends = reinterpret_cast<const uint64_t*>(input.values);
    std::transform(ends + 1, ends + rows + 1, ends, own_values_.Extend<uint64_t>(rows),
                   std::minus());
    values_.bytes = own_values_.bytes();
  }
  FillMissing();
  if (policy.maps && input.role == FieldRole::kValues) {
    std::ranges::move(FieldMapper::Candidates(values_, input.dtype, policy.tails),
                      std::back_inserter(mappers_));
  }
  tried_ = RowsOf({0, mappers_.size()});
}

// A missing row repeats the one before it, so that its zeros widen no frame and break no run. If
// many rows are missing, their zeros are kept, and the others become exceptions or a sparse list.
void FieldPlanner::FillMissing() {
  const ByteSpan valid = input_.validity;
  const auto missing = static_cast<uint64_t>(std::ranges::count(valid, std::byte{0}));
  const bool are_many = (input_.count == 1 ? 2 : 4) * missing > rows_;
  if (missing == 0 || missing == rows_ || (are_many && policy_.tails)) return;
  own_values_.Append(values_.bytes);
  values_.bytes = own_values_.bytes();
  VisitUnsigned(values_.value_size, [&]<class T>(T) {
    T* values = own_values_.As<T>().data();
    auto last = static_cast<size_t>(
        std::ranges::find_if(valid, [](std::byte flag) { return flag != std::byte{0}; }) -
        valid.begin());
    for (size_t row = 0; row < rows_; ++row) {
      last = valid[row] != std::byte{0} ? row : last;
      for (size_t i = 0; i < input_.count; ++i)
        values[row * input_.count + i] = values[last * input_.count + i];
    }
  });
}

bool FieldPlanner::AllowsExceptions(unsigned shift) const {
  return policy_.tails && !input_.is_list() &&
         PageLayout::Allows(Tail::kExceptions, shift, input_.count);
}

bool FieldPlanner::AllowsList(unsigned shift) const {
  return policy_.tails && PageLayout::Allows(Tail::kList, shift, input_.count);
}

ListItems FieldPlanner::ItemsOf(const FieldNumbers& numbers, size_t mapper) const {
  return {numbers.numbers, mapper == 0 ? input_.dtype : DType::kNull, policy_.zstd};
}

// Returns whole pages from all over the group, or the only page that there is.
Buffer FieldPlanner::SamplePages(unsigned shift) const {
  constexpr unsigned kUsualShift = PageLayout::kMaxExceptionShift;
  const uint64_t pages = std::max<uint64_t>(rows_ >> shift, 1);
  const uint64_t wanted_rows = std::min(policy_.sampled_pages << kUsualShift, rows_ / 4);
  const uint64_t count = std::min(pages, std::max<uint64_t>(wanted_rows >> shift, 2));
  const size_t page_size =
      std::min(values_.bytes.size(), input_.count * values_.value_size << shift);
  Buffer sample;
  for (uint64_t i = 0; i < count; ++i)
    sample.Append(values_.bytes.subspan((2 * i + 1) * pages / (2 * count) * page_size, page_size));
  return sample;
}

FieldPlanner::Forms FieldPlanner::Estimate(unsigned shift) {
  const Buffer sample = SamplePages(shift);
  Forms best;
  for (const size_t number : tried_) {
    const FieldMapper& mapper = mappers_[number];
    const double of_map = mapper.size_in_bits() / static_cast<double>(rows_) +
                          mapper.penalty() * static_cast<double>(input_.count);
    if (of_map >= best.coded.cost) continue;
    const FieldNumbers numbers =
        mapper.Apply({sample.bytes(), values_.value_size, values_.is_signed});
    const auto keep = [&](FieldForm form, FieldForm& kept) {
      form.mapper = number;
      form.cost += of_map;
      KeepCheaper(form, kept);
    };
    if (numbers.misses.empty() && AllowsList(shift))
      keep(EstimateList(numbers, number, shift), best.listed);
    const auto as_codes = [&](bool is_quick) {
      return input_.is_list() ? EstimateEnds(numbers, shift)
                              : EstimateCodes(numbers, shift, is_quick);
    };
    if (numbers.misses.empty() || AllowsExceptions(shift)) keep(as_codes(false), best.coded);
    if (policy_.may_be_quick && numbers.misses.empty() && !mapper.map().needs_array())
      keep(as_codes(true), best.quick);
  }
  std::erase_if(tried_, [&](size_t number) {
    return number != 0 && number != best.quick.mapper && number != best.coded.mapper &&
           number != best.listed.mapper;
  });
  return best;
}

FieldForm FieldPlanner::EstimateEnds(const FieldNumbers& lengths, unsigned shift) const {
  const std::vector<uint64_t>& all = lengths.numbers;
  const uint64_t total = std::reduce(all.begin(), all.end());
  const uint64_t page_rows = std::min<uint64_t>(uint64_t{1} << shift, all.size());
  const uint64_t pages = all.size() / page_rows;
  const double base_bits = BitWidth(total / all.size() * rows_);
  return {.kind = Kind::kPageFrames,
          .cost = BitWidth((total - std::ranges::min(all) * all.size()) / pages) +
                  base_bits / static_cast<double>(page_rows)};
}

FieldForm FieldPlanner::EstimateCodes(FieldNumbers numbers, unsigned shift, bool is_quick) const {
  constexpr size_t kMostSorted = 512;
  const size_t count = numbers.numbers.size();
  FieldNumbers thinned;
  for (size_t i = 0; i < std::min(count, kMostSorted); ++i) {
    const size_t at = count <= kMostSorted ? i : SamplePlace(i, count);
    thinned.numbers.push_back(numbers.numbers[at]);
    thinned.misses.push_back(numbers.IsMiss(at) ? 1 : 0);
  }
  const std::vector<int64_t> whole = SortedHits(thinned, {0, thinned.numbers.size()});
  FieldForm best = FitWindows({&whole, 1}, thinned.numbers.size(), shift, is_quick);
  if (!HasLocality(numbers.numbers)) return best;

  const uint64_t page_values = std::min(input_.count << shift, count);
  const auto try_pages = [&](uint64_t slope) {
    RemoveSlope(numbers, slope, shift);
    std::vector<std::vector<int64_t>> pages;
    for (uint64_t first = 0; first < count; first += page_values)
      pages.push_back(SortedHits(numbers, {first, first + page_values}));
    FieldForm form = FitWindows(pages, count, shift, is_quick);
    form.kind = Kind::kPageFrames;
    form.slope = slope;
    form.cost += Ratio(WidthOf(whole) * input_.count, page_values);
    KeepCheaper(form, best);
  };
  try_pages(0);
  if (const uint64_t slope = input_.count == 1 ? UsualSlope(numbers.numbers, page_values) : 0)
    try_pages(slope);
  return best;
}

FieldForm FieldPlanner::FitWindows(std::span<const std::vector<int64_t>> parts, size_t count,
                                   unsigned shift, bool is_quick) const {
  // A field with no codes sends every row to its exceptions.
  constexpr double kSearchPenalty = 0.1;
  unsigned width = 0;
  size_t hits = 0;
  for (const std::vector<int64_t>& part : parts) {
    width = std::max(width, WidthOf(part));
    hits += part.size();
  }
  const double each = ExceptionCost(hits < count ? static_cast<unsigned>(8 * values_.value_size)
                                    : width > 1  ? width
                                                 : 0);
  FieldForm best;
  while (true) {
    Window all;
    for (const std::vector<int64_t>& part : parts) {
      const Window own = FullestWindow(part, width);
      all = {own.low, std::max(all.span, own.span), all.held + own.held};
    }
    width = BitWidth(all.span);
    double of_exceptions = each * Ratio(count - all.held, count);
    if (all.held < count)
      of_exceptions += kTailEndBits / (1 << shift) + (width == 0 ? kSearchPenalty : 0);
    // The width has room to spare, and numbers that were not sampled may lie to either side.
    KeepCheaper({.low = all.low - (LowBits(width) - all.span) / 2,
                 .width = width,
                 .is_quick = is_quick,
                 .cost = static_cast<double>(StoredWidth(width) * input_.count) + of_exceptions},
                best);
    if (is_quick || width == 0 || of_exceptions >= best.cost || !AllowsExceptions(shift))
      return best;
    --width;
  }
}

FieldForm FieldPlanner::EstimateList(const FieldNumbers& numbers, size_t mapper,
                                     unsigned shift) const {
  const ListItems items = ItemsOf(numbers, mapper);
  const size_t count = numbers.numbers.size();
  const uint64_t page_values = std::min(input_.count << shift, count);
  Buffer lists;
  ListWriter writer = items.NewWriter();
  for (uint64_t first = 0; first < count; first += page_values)
    writer.Append(items.Part({first, first + page_values}), lists);
  const double in_bases = kTailEndBits + (input_.is_list() ? 24 : 0);
  return {.kind = Kind::kList,
          .cost = Ratio(8 * lists.size() * input_.count, count) +
                  in_bases * Ratio(input_.count, page_values)};
}

}  // namespace headrace
