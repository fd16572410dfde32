// Ranks in the array's dictionary, in place of the values.
#include "codec/dictionary.h"

#include "codec/decoder.h"
#include "codec/encodings/layers.h"
#include "codec/list_statistics.h"
#include "codec/look_up.h"
#include "codec/planner.h"

namespace headrace {

Plan DictionaryLayer(const List& ranks, EncodingSet allowed, Planner& planner) {
  return LayerPlan(
      EncodingId::kDictionary, 0, [](Buffer& /*out*/) {}, Lists(planner.Best(ranks, allowed)));
}

namespace {

Plan PlanDictionary(ListStatistics& stats, EncodingSet allowed, uint64_t /*to_beat*/,
                    Planner& planner) {
  if (planner.dictionary == nullptr) return {};
  const std::span<std::byte> ranks = planner.scratch.Take<std::byte>(stats.list.bytes.size());
  planner.dictionary->Rank(stats.list, ranks.data());
  return DictionaryLayer({ranks, stats.list.value_size, false},
                         allowed & (kLeaves | SetOf({EncodingId::kPatched})), planner);
}

// Whether `list` is packed in a frame whose every possible value is below `limit`. The list must
// already have been decoded, which checks its bytes.
template <class T>
bool IsPackedBelow(const std::byte* list, uint64_t limit) {
  if (static_cast<EncodingId>(list[0]) != EncodingId::kPacked) return false;
  const auto width = static_cast<unsigned>(list[1]);
  const T reference = Load<T>(list + 2);
  return reference < limit && LowBits(width) < limit - reference;
}

void DecodeDictionary(ListDecoder& decoder, const ListSlice& part) {
  const std::byte* list = decoder.in.rest().data();
  decoder.Inner(part);
  if (part.wanted.size() == 0) return;
  VisitUnsigned(part.value_size, [&]<class T>(T) {
    const std::span<const T> entries = decoder.dictionary.As<T>();
    const std::span<T> values = part.As<T>();
    if (!IsPackedBelow<T>(list, entries.size()))
      CheckRank(FindBounds<T>(values, false).greatest, entries.size());
    LookUp(entries, values);
  });
}

}  // namespace

const Encoding kDictionaryEncoding{EncodingId::kDictionary, "dictionary", 12, PlanDictionary,
                                   DecodeDictionary};

}  // namespace headrace
