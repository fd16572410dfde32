#include "pack/field_forms.h"

#include <algorithm>

#include "codec/bitpack.h"
#include "column/types.h"

namespace headrace {

Window FullestWindow(std::span<const int64_t> sorted, unsigned width) {
  Window best;
  for (size_t first = 0, last = 0; last < sorted.size(); ++last) {
    const auto span = [&] {
      return static_cast<uint64_t>(sorted[last]) - static_cast<uint64_t>(sorted[first]);
    };
    while (span() > LowBits(width)) ++first;
    if (last - first >= best.held)
      best = {static_cast<uint64_t>(sorted[first]), span(), last - first + 1};
  }
  return best;
}

std::vector<int64_t> SortedHits(const FieldNumbers& numbers, Range range) {
  std::vector<int64_t> hits;
  hits.reserve(range.size());
  for (size_t i = range.begin; i < range.end; ++i) {
    if (!numbers.IsMiss(i)) hits.push_back(static_cast<int64_t>(numbers.numbers[i]));
  }
  std::ranges::sort(hits);
  return hits;
}

void RemoveSlope(FieldNumbers& numbers, uint64_t slope, unsigned shift) {
  for (size_t i = 0; slope != 0 && i < numbers.numbers.size(); ++i) {
    if (!numbers.IsMiss(i)) numbers.numbers[i] -= slope * (i & LowBits(shift));
  }
}

ListItems::ListItems(std::span<const uint64_t> numbers, DType floats, bool allows_zstd)
    : allowed(AutoEncodings(IsFloat(floats) ? floats : DType::kInt64) &
              ~SetOf({EncodingId::kDictionary})),
      mantissa_bits(MantissaBits(floats)) {
  if (allows_zstd) allowed |= SetOf({EncodingId::kZstd});
  if (IsFloat(floats)) {
    size = SizeOf(floats);
  } else {
    const Frame<uint64_t> frame = FindFrame(numbers, /*as_signed=*/true);
    reference = frame.reference;
    size = std::bit_ceil(CeilDiv(frame.width, 8));
  }
  VisitUnsigned(size, [&]<class T>(T) {
    std::ranges::transform(numbers, bytes.Extend<T>(numbers.size()),
                           [&](uint64_t number) { return static_cast<T>(number - reference); });
  });
}

ListWriter ListItems::NewWriter() const {
  return ListWriter([this](const List& list, CodecScratch& scratch, EncodingSet shortlist) {
    scratch.Reset();
    return Planner{scratch, nullptr, mantissa_bits, shortlist}.Best(list, allowed);
  });
}

}  // namespace headrace
