// Runs of equal values: their lengths, and one value for each.
#include "base/text.h"
#include "codec/decoder.h"
#include "codec/encodings/layers.h"
#include "codec/list_statistics.h"
#include "codec/planner.h"
#include "codec/run_length.h"
#include "headrace/error.h"

namespace headrace {

Plan RunsLayer(const List& list, Planner& planner, const PlanList& plan_lengths,
               const PlanList& plan_values) {
  return VisitUnsigned(list.value_size, [&]<class T>(T) {
    const std::span<T> values = planner.scratch.Take<T>(list.count());
    const std::span<uint16_t> lengths = planner.scratch.Take<uint16_t>(list.count());
    const size_t runs = RunLengthEncode(list.As<T>(), values.data(), lengths.data());
    return LayerPlan(
        EncodingId::kRuns, 16,
        [runs](Buffer& out) { out.AppendValue(static_cast<uint16_t>(runs)); },
        Lists(plan_lengths(List::Of(lengths.first(runs))),
              plan_values(List::Of(values.first(runs), list.is_signed))));
  });
}

namespace {

Plan PlanRuns(ListStatistics& stats, EncodingSet allowed, uint64_t /*to_beat*/, Planner& planner) {
  // A length costs about three bits, which the values that runs spare must pay for.
  const size_t runs = stats.runs();
  if (runs > stats.count / 8 * 7 || (stats.count - runs) * stats.width() < 3 * runs) return {};
  const EncodingSet inner = allowed & ~SetOf({EncodingId::kRuns});
  return RunsLayer(
      stats.list, planner, [&](const List& lengths) { return planner.Best(lengths, kLeaves); },
      [&](const List& values) { return planner.Best(values, inner); });
}

// Trims `lengths` to the wanted values, and returns the range of runs that hold them.
Range Clip(std::span<uint16_t> lengths, Range wanted) {
  Range runs;
  uint64_t start = 0;
  while (start + lengths[runs.begin] <= wanted.begin) start += lengths[runs.begin++];
  lengths[runs.begin] -= static_cast<uint16_t>(wanted.begin - start);
  uint64_t end = wanted.begin;
  for (runs.end = runs.begin; end < wanted.end;) end += lengths[runs.end++];
  lengths[runs.end - 1] -= static_cast<uint16_t>(end - wanted.end);
  return runs;
}

void DecodeRuns(ListDecoder& decoder, const ListSlice& part) {
  const size_t count = decoder.Count(part.count, "the number of runs");
  const std::span<uint16_t> lengths = decoder.Leaf<uint16_t>(count);
  if (!AreRunsOf(lengths, part.count)) {
    throw DataError(fmt::format("run lengths do not make {}", Counted(part.count, "value")));
  }
  Range runs{0, part.wanted.size() == 0 ? 0 : count};
  if (runs.size() > 0 && part.wanted.size() < part.count) runs = Clip(lengths, part.wanted);
  VisitUnsigned(part.value_size, [&]<class T>(T) {
    const std::span<T> values = decoder.scratch.Take<T>(runs.size());
    decoder.Inner({sizeof(T), count, runs, reinterpret_cast<std::byte*>(values.data())});
    RunLengthDecode<T>(values, lengths.data() + runs.begin, part.As<T>());
  });
}

}  // namespace

const Encoding kRunsEncoding{EncodingId::kRuns, "runs", 30, PlanRuns, DecodeRuns};

}  // namespace headrace
