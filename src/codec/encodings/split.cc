// Common values as ranks in a short dictionary, the rare ones as they are, and a flag that says
// which. It is larger than a dictionary of every value, but a shuffled row of token ids then
// touches a table of a few kB, where it would miss the cache in one of 200 kB for each row group.
#include "codec/encodings/split.h"

#include <algorithm>

#include "base/text.h"
#include "codec/decoder.h"
#include "codec/encodings/layers.h"
#include "codec/list_statistics.h"
#include "codec/merge.h"
#include "codec/planner.h"
#include "headrace/error.h"

namespace headrace {
namespace {

constexpr EncodingSet kQuick = SetOf({EncodingId::kRaw, EncodingId::kPacked});

Plan PlanSplit(ListStatistics& stats, EncodingSet /*allowed*/, uint64_t /*to_beat*/,
               Planner& planner) {
  if (planner.dictionary == nullptr) return {};
  return VisitUnsigned(stats.list.value_size, [&]<class T>(T) {
    const std::span<const T> values = stats.list.As<T>();
    const std::span<T> ranks = planner.scratch.Take<T>(values.size());
    const std::span<T> rare = planner.scratch.Take<T>(values.size());
    const std::span<uint64_t> flags = planner.scratch.Take<uint64_t>(CeilDiv(values.size(), 64));
    planner.dictionary->Rank(stats.list, std::as_writable_bytes(ranks).data());
    const size_t listed = planner.dictionary->size();
    size_t rare_count = 0;
    for (size_t first = 0; first < values.size(); first += 64) {
      uint64_t word = 0;
      for (size_t i = first; i < std::min(first + 64, values.size()); ++i) {
        const uint64_t is_rare = ranks[i] >= listed ? 1 : 0;
        word |= is_rare << (i % 64);
        rare[rare_count] = values[i];
        ranks[i - rare_count] = ranks[i];
        rare_count += is_rare;
      }
      flags[first / 64] = word;
    }
    if (rare_count == values.size()) return Plan();
    Plan common =
        DictionaryLayer(List::Of(ranks.first(values.size() - rare_count)), kQuick, planner);
    if (rare_count == 0) return common;
    const ByteSpan stored = std::as_bytes(flags).first(CeilDiv(values.size(), 8));
    const auto write = [rare_count, stored](Buffer& out) {
      out.AppendValue(static_cast<uint16_t>(rare_count));
      out.Append(stored);
    };
    return LayerPlan(
        EncodingId::kSplit, 8 * (sizeof(uint16_t) + stored.size()), write,
        Lists(planner.Best(List::Of(rare.first(rare_count), stats.list.is_signed), kQuick),
              std::move(common)));
  });
}

// Returns a slice that decodes `wanted`, from a list of `count` values, into scratch memory. It
// takes a few more values if that makes whole vectors.
template <class T>
ListSlice SliceInScratch(size_t count, Range wanted, CodecScratch& scratch) {
  wanted.end = std::min<uint64_t>(count, wanted.begin + CeilDiv(wanted.size(), 8) * 8);
  const std::span<T> room = scratch.Take<T>(wanted.size() + 2 * kMergeMargin);
  return {sizeof(T), count, wanted, reinterpret_cast<std::byte*>(&room[kMergeMargin])};
}

void DecodeSplit(ListDecoder& decoder, const ListSlice& part) {
  const size_t rare_count = decoder.Count(part.count, "the number of flagged values");
  const ByteSpan stored = decoder.in.Take(CeilDiv(part.count, 8), "a list's flags");
  const std::byte* flags = stored.data();
  if (decoder.in.rest().size() < 8) {
    flags = static_cast<std::byte*>(
        std::memcpy(decoder.scratch.Take<std::byte>(stored.size()).data(), flags, stored.size()));
  }
  const Range flagged = CountFlags(flags, part.wanted);
  if (flagged.end > rare_count || part.wanted.end - flagged.end > part.count - rare_count)
    throw DataError(fmt::format("a list does not flag {}", Counted(rare_count, "value")));
  VisitUnsigned(part.value_size, [&]<class T>(T) {
    const ListSlice rare = SliceInScratch<T>(rare_count, flagged, decoder.scratch);
    const ListSlice common = SliceInScratch<T>(
        part.count - rare_count, {part.wanted.begin - flagged.begin, part.wanted.end - flagged.end},
        decoder.scratch);
    decoder.Leaf(rare);
    decoder.Inner(common);
    MergeByFlags<T>(flags, part.wanted.begin, common.As<T>().data(), rare.As<T>().data(),
                    part.As<T>());
  });
}

}  // namespace

size_t CountFittingSplit(const List& values, const Dictionary& dictionary, size_t size,
                         CodecScratch& scratch) {
  // The overhead is four ids, the count, two widths and references, and rounding up to bytes.
  const size_t overhead = 4 + sizeof(uint16_t) + 2 * (1 + values.value_size) + 2;
  const uint64_t room = 8 * (size - overhead);
  const uint64_t listed = dictionary.size();
  const std::array<uint64_t, 2> bits = {1 + BitWidth(listed - 1), 1 + dictionary.width()};
  return VisitUnsigned(values.value_size, [&]<class T>(T) {
    constexpr size_t kStep = 256;
    const std::span<const T> all = values.As<T>();
    const std::span<T> ranks = scratch.Take<T>(kStep);
    uint64_t used = 0;
    for (size_t first = 0; first < all.size(); first += kStep) {
      const std::span<const T> some = all.subspan(first, std::min(kStep, all.size() - first));
      dictionary.Rank(List::Of(some), std::as_writable_bytes(ranks).data());
      for (size_t i = 0; i < some.size(); ++i) {
        used += bits[ranks[i] >= listed ? 1 : 0];
        if (used > room) return first + i;
      }
    }
    return all.size();
  });
}

// The guess assumes that both lists are packed, which they nearly always are.
std::array<Range, 3> GuessSplitPlaces(ByteSpan list, size_t value_size, size_t count,
                                      Range wanted) {
  constexpr size_t kFlagsStart = 1 + sizeof(uint16_t);
  const size_t leaf = kFlagsStart + CeilDiv(count, 8);
  if (leaf + 8 > list.size()) return {};
  const uint64_t rare_count = Load<uint16_t>(&list[1]);
  const auto rare_width = static_cast<unsigned>(list[leaf + 1]);
  const uint64_t rare_start = leaf + 2 + value_size;
  const uint64_t middle = rare_start + PackedSize(rare_count, rare_width);
  if (middle > list.size() || rare_count >= count) return {};
  const uint64_t common_start = middle + 3 + value_size;
  const uint64_t common_width = 8 * (list.size() - middle) / (count - rare_count);
  const Range rare = CountFlags(&list[kFlagsStart], wanted);
  const auto codes = [](uint64_t start, uint64_t width, Range values) {
    return Range{start + values.begin * width / 8, start + values.end * width / 8 + 64};
  };
  return {codes(rare_start, rare_width, rare), Range{middle, common_start},
          codes(common_start, common_width, {wanted.begin - rare.begin, wanted.end - rare.end})};
}

const Encoding kSplitEncoding{EncodingId::kSplit, "split", 5, PlanSplit, DecodeSplit};

}  // namespace headrace
