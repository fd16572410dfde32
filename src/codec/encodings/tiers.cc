// Four frames in place of one, and two bits a value that say which. Common values get narrow
// frames, so skewed data comes within about half a bit of its entropy.
#include <algorithm>

#include "base/text.h"
#include "codec/decoder.h"
#include "codec/list_statistics.h"
#include "codec/planner.h"
#include "codec/tier_pack.h"
#include "headrace/error.h"

namespace headrace {
namespace {

// Returns the distances at which a tier might start or end, from 0 to one past the list's range.
Cuts FindCuts(ListStatistics& stats) {
  const std::span<const uint64_t> sample = stats.sample();
  Cuts cuts;
  const auto add = [&](uint64_t distance, size_t below) {
    cuts.distances[cuts.count] = static_cast<int32_t>(distance);
    cuts.below[cuts.count++] = static_cast<int32_t>(below);
  };
  add(0, 0);
  // The values below the sample count as one more sampled value, and so do those above it.
  size_t unseen = sample.front() > 0 ? 1 : 0;
  if (unseen > 0) add(sample.front(), unseen);
  for (size_t i = 1, last = 0; i < sample.size(); ++i) {
    if (sample[i] == sample[i - 1] || (i < last + 3 && i + 2 < sample.size())) continue;
    add(sample[i], i + unseen);
    last = i;
  }
  if (sample.back() < stats.range()) add(sample.back() + 1, sample.size() + unseen++);
  add(stats.range() + 1, sample.size() + unseen);
  return cuts;
}

Plan PlanTiers(ListStatistics& stats, EncodingSet /*allowed*/, uint64_t to_beat, Planner& planner) {
  const uint64_t overhead = 8 * (stats.list.value_size + 10) + 2 * stats.count;
  if (overhead >= to_beat || stats.width() > kWidestTier + 2) return {};
  const Cuts cuts = FindCuts(stats);
  Tiers tiers;
  const std::optional<uint64_t> sample_bits = ChooseTiers(cuts, tiers);
  if (!sample_bits) return {};
  const uint64_t code_bits = stats.count * *sample_bits / cuts.below[cuts.count - 1];
  return VisitUnsigned(stats.list.value_size, [&]<class T>(T) {
    return LeafPlan(
        EncodingId::kTiers, overhead + code_bits,
        [values = stats.list.As<T>(), reference = static_cast<T>(stats.least()), tiers,
         &scratch = planner.scratch](Buffer& out) {
          const std::span<std::byte> selectors = scratch.Take<std::byte>(CeilDiv(values.size(), 4));
          const std::span<std::byte> codes =
              scratch.Take<std::byte>(PackedSize(values.size(), kWidestTier));
          const size_t size = PackTiers(values, reference, tiers, selectors.data(), codes.data());
          out.AppendValue(reference);
          out.AppendValue(tiers.widths);
          for (size_t tier = 1; tier < 4; ++tier) AppendVarint(tiers.bases[tier], out);
          AppendVarint(size, out);
          out.Append(selectors);
          out.Append(codes.first(size));
        });
  });
}

void DecodeTiers(ListDecoder& decoder, const ListSlice& part) {
  VisitUnsigned(part.value_size, [&]<class T>(T) {
    ByteCursor& in = decoder.in;
    const T reference = in.Read<T>("a reference value");
    Tiers tiers;
    for (uint8_t& width : tiers.widths) width = static_cast<uint8_t>(decoder.Width(0, kWidestTier));
    for (size_t tier = 1; tier < 4; ++tier) {
      tiers.bases[tier] = static_cast<uint32_t>(in.VarintUpTo(UINT32_MAX, "a tier's base"));
    }
    const uint64_t size = in.Varint("the size of a list's codes");
    const ByteSpan selectors = in.Take(CeilDiv(part.count, 4), "a list's tiers");
    const ByteSpan codes = in.Take(size, "a list's codes");
    if (!UnpackTiers(selectors, codes, reference, tiers, part.wanted.begin, part.As<T>())) {
      throw DataError(fmt::format("a list's codes need more than their {}", Counted(size, "byte")));
    }
  });
}

}  // namespace

const Encoding kTiersEncoding{EncodingId::kTiers, "tiers", 22, PlanTiers, DecodeTiers};

}  // namespace headrace
