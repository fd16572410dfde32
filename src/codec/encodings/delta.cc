// The differences between neighbours, for values that are sorted or change slowly.
#include "codec/delta.h"

#include <algorithm>

#include "codec/decoder.h"
#include "codec/encodings/layers.h"
#include "codec/list_statistics.h"
#include "codec/planner.h"

namespace headrace {

Plan DeltaLayer(const List& list, Planner& planner, const PlanList& plan_differences) {
  return VisitUnsigned(list.value_size, [&]<class T>(T) {
    const std::span<const T> values = list.As<T>();
    const std::span<T> differences = planner.scratch.Take<T>(values.size() - 1);
    DeltaEncode(values, differences.data());
    return LayerPlan(
        EncodingId::kDelta, 8 * sizeof(T),
        [first = values[0]](Buffer& out) { out.AppendValue(first); },
        Lists(plan_differences(List::Of(differences, true))));
  });
}

namespace {

template <class T>
int DistanceBits(T a, T b) {
  return static_cast<int>(BitWidth(std::min(static_cast<T>(a - b), static_cast<T>(b - a))));
}

// Whether differences lie closer to one another than values do.
template <class T>
bool IsSmooth(std::span<const T> values) {
  int saved = 0;
  size_t other = SamplePlace(0, values.size() - 1);
  for (size_t i = 1; i < ListStatistics::kSampleSize; ++i) {
    const size_t at = SamplePlace(i, values.size() - 1);
    saved += DistanceBits(values[at], values[other]) -
             DistanceBits(static_cast<T>(values[at + 1] - values[at]),
                          static_cast<T>(values[other + 1] - values[other]));
    other = at;
  }
  return saved > 0;
}

Plan PlanDelta(ListStatistics& stats, EncodingSet allowed, uint64_t /*to_beat*/, Planner& planner) {
  using enum EncodingId;
  const List& list = stats.list;
  if (planner.deltas == 2 || stats.count < 2 ||
      !VisitUnsigned(list.value_size, [&]<class T>(T) { return IsSmooth(list.As<T>()); })) {
    return {};
  }
  Planner within = planner;
  ++within.deltas;
  const EncodingSet inner = (allowed & (kLeaves | SetOf({kDelta, kPatched}))) | SetOf({kRuns});
  return DeltaLayer(list, planner,
                    [&](const List& differences) { return within.Best(differences, inner); });
}

void DecodeDelta(ListDecoder& decoder, const ListSlice& part) {
  VisitUnsigned(part.value_size, [&]<class T>(T) {
    // Every value up to the last one wanted is needed.
    const bool in_place = part.wanted.begin == 0 && part.wanted.end > 0;
    const std::span<T> values =
        in_place ? part.As<T>() : decoder.scratch.Take<T>(std::max<size_t>(part.wanted.end, 1));
    values[0] = decoder.in.Read<T>("a delta's first value");
    ListSlice differences = ListSlice::Whole(values.subspan(1));
    differences.count = part.count - 1;
    decoder.Inner(differences);
    DeltaDecode(values);
    if (!in_place)
      std::copy_n(values.data() + part.wanted.begin, part.wanted.size(), part.As<T>().data());
  });
}

}  // namespace

const Encoding kDeltaEncoding{EncodingId::kDelta, "delta", 8, PlanDelta, DecodeDelta};

}  // namespace headrace
