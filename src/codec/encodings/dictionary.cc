// Ranks in the array's dictionary, in place of the values.
#include "codec/dictionary.h"

#include "base/text.h"
#include "codec/decoder.h"
#include "codec/planner.h"
#include "codec/survey.h"
#include "headrace/error.h"

namespace headrace {
namespace {

Plan PlanDictionary(ListSurvey& survey, EncodingSet allowed, uint64_t /*to_beat*/,
                    Planner& planner) {
  if (planner.dictionary == nullptr) return {};
  const std::span<std::byte> ranks = planner.scratch.Take<std::byte>(survey.list.bytes.size());
  planner.dictionary->Rank(survey.list, ranks.data());
  return LayerPlan(
      EncodingId::kDictionary, 0, [](Buffer& /*out*/) {},
      Lists(planner.Best({ranks, survey.list.value_size, false},
                         allowed & (kLeaves | SetOf({EncodingId::kPatched})))));
}

// A word of ranks at a time, which spares loads and stores.
template <class Entry, class T>
void LookUp(const Entry* entries, std::span<T> values) {
  constexpr size_t kPerWord = 8 / sizeof(T);
  const size_t whole = values.size() / kPerWord * kPerWord;
#pragma GCC unroll 4
  for (size_t i = 0; i < whole; i += kPerWord) {
    auto* at = reinterpret_cast<std::byte*>(&values[i]);
    const auto ranks = Load<uint64_t>(at);
    uint64_t word = 0;
    for (size_t shift = 0; shift < 64; shift += 8 * sizeof(T)) {
      word |= uint64_t{entries[static_cast<T>(ranks >> shift)]} << shift;
    }
    Store(word, at);
  }
  for (T& value : values.subspan(whole)) value = entries[value];
}

void DecodeDictionary(ListDecoder& decoder, const ListSlice& part) {
  decoder.Inner(part);
  if (part.wanted.size() == 0) return;
  VisitUnsigned(part.value_size, [&]<class T>(T) {
    const List& entries = decoder.dictionary;
    const std::span<T> values = part.As<T>();
    if (const uint64_t rank = FindBounds<T>(values, false).greatest; rank >= entries.count()) {
      throw DataError(fmt::format("rank {} is not in a dictionary of {}", rank,
                                  Counted(entries.count(), "value")));
    }

    if constexpr (sizeof(T) == 8) {
      if (entries.value_size == 4) return LookUp(entries.As<uint32_t>().data(), values);
    }
    LookUp(entries.As<T>().data(), values);
  });
}

}  // namespace

const Encoding kDictionaryEncoding{EncodingId::kDictionary, "dictionary", 12, PlanDictionary,
                                   DecodeDictionary};

}  // namespace headrace
