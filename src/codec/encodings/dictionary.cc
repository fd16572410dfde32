// Ranks in the array's dictionary, in place of the values.
#include "codec/dictionary.h"

#include "base/text.h"
#include "codec/decoder.h"
#include "codec/planner.h"
#include "codec/survey.h"
#include "headrace/error.h"

namespace headrace {
namespace {

Plan PlanDictionary(Survey& survey, EncodingSet allowed, uint64_t /*to_beat*/, Planner& planner) {
  if (planner.dictionary == nullptr) return {};
  const std::span<std::byte> ranks = planner.scratch.Take<std::byte>(survey.list.bytes.size());
  planner.dictionary->Rank(survey.list, ranks.data());
  return LayerPlan(
      EncodingId::kDictionary, survey.count / 2, [](Buffer& /*out*/) {},
      Lists(planner.Best({ranks, survey.list.value_size, false},
                         allowed & (kLeaves | SetOf({EncodingId::kPatched})))));
}

void DecodeDictionary(ListDecoder& decoder, const ListPart& part) {
  decoder.Inner(part);
  if (part.wanted.size() == 0) return;
  VisitUnsigned(part.value_size, [&]<class T>(T) {
    const std::span<const T> entries = List{decoder.dictionary, sizeof(T), false}.As<T>();
    const std::span<T> values = part.As<T>();
    if (const uint64_t rank = FindBounds<T>(values, false).greatest; rank >= entries.size()) {
      throw DataError(fmt::format("rank {} is not in a dictionary of {}", rank,
                                  Counted(entries.size(), "value")));
    }

#pragma GCC unroll 8
    for (T& value : values) value = entries[value];
  });
}

}  // namespace

const Encoding kDictionaryEncoding{EncodingId::kDictionary, "dictionary", PlanDictionary,
                                   DecodeDictionary};

}  // namespace headrace
