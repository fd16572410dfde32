// Four frames in place of one, and two bits a value that say which. Common values get narrow
// frames, so skewed data comes within about half a bit of its entropy.
#include <algorithm>

#include "base/text.h"
#include "codec/decoder.h"
#include "codec/planner.h"
#include "codec/survey.h"
#include "codec/tier_pack.h"
#include "headrace/error.h"

namespace headrace {
namespace {

// Where a tier may start: how far from the least value, and after how many of the sample.
struct Cut {
  uint64_t value;
  uint32_t below;
};

constexpr size_t kCutEvery = 3;
constexpr size_t kMaxCuts = Survey::kSampleSize / kCutEvery + 8;

// From 0 to one past the range. The last has all the sample below it.
size_t FindCuts(Survey& survey, std::array<Cut, kMaxCuts>& cuts) {
  const std::span<const uint64_t> sample = survey.sample();
  size_t count = 0;
  // Values beyond the sample count as one more of it.
  uint32_t unseen = sample.front() > 0 ? 1 : 0;
  cuts[count++] = {0, 0};
  size_t last = 0;
  for (size_t i = 0; i < sample.size(); ++i) {
    const bool is_new = sample[i] > (i == 0 ? 0 : sample[i - 1]);
    if (!is_new || (i > 0 && i < last + kCutEvery && i + 2 < sample.size())) continue;
    cuts[count++] = {sample[i], static_cast<uint32_t>(i) + unseen};
    last = i;
  }
  if (sample.back() < survey.range()) {
    cuts[count++] = {sample.back() + 1, static_cast<uint32_t>(sample.size()) + unseen++};
  }
  cuts[count++] = {survey.range() + 1, static_cast<uint32_t>(sample.size()) + unseen};
  return count;
}

struct Choice {
  Tiers tiers;
  uint64_t code_bits;
};

// The four stretches between cuts that cost the sample the fewest bits.
Choice ChooseTiers(Survey& survey) {
  constexpr uint32_t kNever = 1U << 24;
  std::array<Cut, kMaxCuts> cuts{};
  const size_t count = FindCuts(survey, cuts);
  const auto width_of = [&](size_t from, size_t to) {
    return from == to ? 0 : BitWidth(cuts[to].value - 1 - cuts[from].value);
  };

  // best[t][to] is the cheapest way for tiers 0 to t to end at cut `to`: its cost above the low
  // byte, and in that byte the cut at which tier t starts.
  std::array<std::array<uint32_t, kMaxCuts>, 4> best{};
  for (size_t to = 1; to < count; ++to) {
    std::array<uint32_t, kMaxCuts> costs{};
    for (size_t from = 0; from < to; ++from) {
      const unsigned width = width_of(from, to);
      costs[from] =
          (width > kWidestTier ? kNever : width * (cuts[to].below - cuts[from].below) << 8) |
          static_cast<uint32_t>(from);
    }
    best[0][to] = costs[0];
    for (size_t tier = 1; tier < 4; ++tier) {
      uint32_t least = UINT32_MAX;
      for (size_t from = 0; from < to; ++from) {
        least = std::min(least, (best[tier - 1][from] & ~0xffU) + costs[from]);
      }
      best[tier][to] = least;
    }
  }
  const uint32_t cost = best[3][count - 1];
  if (cost >= kNever) return {{}, UINT64_MAX};

  Choice choice{{}, survey.count * (cost >> 8) / cuts[count - 1].below};
  for (size_t tier = 4, to = count - 1; tier-- > 0;) {
    const size_t from = best[tier][to] & 0xff;
    choice.tiers.bases[tier] = static_cast<uint32_t>(cuts[from].value);
    choice.tiers.widths[tier] = static_cast<uint8_t>(width_of(from, to));
    to = from;
  }
  return choice;
}

Plan PlanTiers(Survey& survey, EncodingSet /*allowed*/, uint64_t to_beat, Planner& planner) {
  const uint64_t overhead = 8 * (survey.list.value_size + 10) + 2 * survey.count + survey.count / 4;
  if (overhead >= to_beat || survey.width() > kWidestTier + 2) return {};
  const Choice choice = ChooseTiers(survey);
  if (choice.code_bits == UINT64_MAX) return {};
  return VisitUnsigned(survey.list.value_size, [&]<class T>(T) {
    return LeafPlan(
        EncodingId::kTiers, overhead + choice.code_bits,
        [values = survey.list.As<T>(), reference = static_cast<T>(survey.least()),
         tiers = choice.tiers, &scratch = planner.scratch](Buffer& out) {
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

void DecodeTiers(ListDecoder& decoder, const ListPart& part) {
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

const Encoding kTiersEncoding{EncodingId::kTiers, "tiers", PlanTiers, DecodeTiers};

}  // namespace headrace
