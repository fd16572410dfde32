// A few values stored apart, so that they do not widen the rest: outliers, markers for missing
// values, and all but the zeros of sparse data.
#include <algorithm>

#include "base/text.h"
#include "codec/decoder.h"
#include "codec/encodings/layers.h"
#include "codec/list_statistics.h"
#include "codec/planner.h"
#include "headrace/error.h"

namespace headrace {

Plan PatchedLayer(const List& list, std::span<uint8_t> is_patch, std::span<std::byte> stand_ins,
                  Planner& planner, const std::function<Plan()>& plan_rest) {
  const auto count = static_cast<size_t>(std::ranges::count(is_patch, 1));
  if (count == 0) return plan_rest();
  if (count > is_patch.size() / 5 * 4) return {};
  return VisitUnsigned(list.value_size, [&]<class T>(T) {
    const std::span<uint16_t> gaps = planner.scratch.Take<uint16_t>(count);
    const std::span<T> patches = planner.scratch.Take<T>(count);
    auto* rest = reinterpret_cast<T*>(stand_ins.data());
    const T first_kept = rest[std::ranges::find(is_patch, 0) - is_patch.begin()];
    for (size_t i = 0, next = 0; i < count; ++i) {
      const auto* mark = std::memchr(is_patch.data() + next, 1, is_patch.size() - next);
      const auto at = static_cast<size_t>(static_cast<const uint8_t*>(mark) - is_patch.data());
      gaps[i] = static_cast<uint16_t>(at - next);
      patches[i] = list.As<T>()[at];
      rest[at] = at == 0 ? first_kept : rest[at - 1];
      next = at + 1;
    }
    return LayerPlan(
        EncodingId::kPatched, 16,
        [count](Buffer& out) { out.AppendValue(static_cast<uint16_t>(count)); },
        Lists(planner.Best(List::Of(gaps), kLeaves),
              planner.Best(List::Of(patches, list.is_signed), kLeaves), plan_rest()));
  });
}

namespace {

// The range of values that need no patch, as distances from the list's least value.
struct Window {
  uint64_t low = 0;
  uint64_t span = 0;
  uint64_t cost = UINT64_MAX;
};

Window BestWindow(ListStatistics& stats) {
  const std::span<const uint64_t> sample = stats.sample();
  Window best;
  for (const size_t left_out : {0, 1, 2, 4, 8, 16, 24, 32, 38, 44}) {
    Window window{0, UINT64_MAX};
    for (size_t first = 0; first <= left_out; ++first) {
      const uint64_t span = sample[first + sample.size() - left_out - 1] - sample[first];
      if (span < window.span) window = {sample[first], span};
    }
    // So many patches pay only if all the other values are equal.
    if (left_out > 24 && window.span > 0) break;
    const uint64_t patch_bits = stats.width() + BitWidth(sample.size() / (left_out + 1)) + 3;
    window.cost = stats.count * BitWidth(window.span) +
                  stats.count * (2 * left_out + 1) * patch_bits / (2 * sample.size());
    if (window.cost < best.cost) best = window;
  }
  // The width has room to spare, and values that were not sampled may lie to either side.
  const uint64_t room = LowBits(BitWidth(best.span));
  best.low -= std::min(best.low, (room - best.span) / 2);
  best.span = std::min(room, stats.range() - best.low);
  return best;
}

Plan PlanPatched(ListStatistics& stats, EncodingSet allowed, uint64_t to_beat, Planner& planner) {
  const Window window = BestWindow(stats);
  // Far outliers also hide which other encodings would suit the rest, so they are always tried.
  const bool are_far = BitWidth(window.span) + 8 < stats.width();
  if (window.span == stats.range() || (window.cost >= to_beat && !are_far)) return {};
  return VisitUnsigned(stats.list.value_size, [&]<class T>(T) {
    const std::span<const T> values = stats.list.As<T>();
    const std::span<uint8_t> is_patch = planner.scratch.Take<uint8_t>(values.size());
    const auto low = static_cast<T>(stats.least() + window.low);
    std::ranges::transform(values, is_patch.begin(),
                           [low, span = static_cast<T>(window.span)](T value) {
                             return static_cast<T>(value - low) > span;
                           });
    const std::span<T> rest = planner.scratch.Take<T>(values.size());
    std::ranges::copy(values, rest.begin());
    using enum EncodingId;
    return PatchedLayer(stats.list, is_patch, std::as_writable_bytes(rest), planner, [&] {
      return planner.Best(List::Of(rest, stats.list.is_signed),
                          allowed & (kLeaves | SetOf({kDelta, kDivisor})));
    });
  });
}

void DecodePatched(ListDecoder& decoder, const ListSlice& part) {
  VisitUnsigned(part.value_size, [&]<class T>(T) {
    const size_t count = decoder.Count(part.count, "the number of patches");
    const std::span<const uint16_t> gaps = decoder.Leaf<uint16_t>(count);
    const std::span<const T> patches = decoder.Leaf<T>(count);
    decoder.Inner(part);
    const std::span<T> out = part.As<T>();
    uint64_t next = 0;
    for (size_t i = 0; i < count; ++i) {
      // The subtraction wraps for a patch that comes before the wanted values.
      const uint64_t at = next + gaps[i] - part.wanted.begin;
      if (at < out.size()) out[at] = patches[i];
      next += gaps[i] + 1;
    }
    if (next > part.count) {
      throw DataError(fmt::format("a patch lies past a list of {}", Counted(part.count, "value")));
    }
  });
}

}  // namespace

const Encoding kPatchedEncoding{EncodingId::kPatched, "patched", 5, PlanPatched, DecodePatched};

}  // namespace headrace
