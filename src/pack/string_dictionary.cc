#include "pack/string_dictionary.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/text.h"
#include "headrace/error.h"

namespace headrace {
namespace {

constexpr size_t kMostStrings = 1 << 16;
constexpr size_t kMostCharacters = 1 << 20;

}  // namespace

std::optional<RankedStrings> RankedStrings::Of(const Column& column) {
  const size_t count = column.offsets.back().As<int64_t>().size() - 1;
  const size_t most_strings = std::min(count / 4, kMostStrings);
  const size_t most_characters = std::min(column.values.size() / 2, kMostCharacters);
  if (most_strings == 0) return std::nullopt;

  struct Distinct {
    std::string_view text;
    uint64_t count = 0;
  };
  std::vector<Distinct> distinct;  // in the order of their first appearance
  std::unordered_map<std::string_view, uint32_t> numbers;
  RankedStrings ranked;
  size_t characters = 0;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view text = column.String(i);
    const auto [number, is_new] = numbers.try_emplace(text, distinct.size());
    if (is_new) {
      distinct.push_back({text});
      characters += text.size();
      if (distinct.size() > most_strings || characters > most_characters) return std::nullopt;
    }
    ++distinct[number->second].count;
    ranked.ranks.push_back(number->second);
  }

  std::vector<uint32_t> by_rank(distinct.size());
  std::iota(by_rank.begin(), by_rank.end(), 0);
  std::ranges::stable_sort(by_rank, std::greater(),
                           [&](size_t number) { return distinct[number].count; });
  std::vector<uint32_t> rank_of(distinct.size());
  ranked.offsets.push_back(0);
  for (uint32_t rank = 0; rank < by_rank.size(); ++rank) {
    rank_of[by_rank[rank]] = rank;
    ranked.characters.Append(AsBytes(distinct[by_rank[rank]].text));
    ranked.offsets.push_back(static_cast<int64_t>(ranked.characters.size()));
  }
  for (uint32_t& number : ranked.ranks) number = rank_of[number];
  return ranked;
}

StringDictionary::StringDictionary(ByteCursor& header, const Source& source, Range& room,
                                   uint32_t salt)
    : offsets_(header, sizeof(int64_t), source, room, salt),
      characters_(header, 1, source, room, salt) {
  if (offsets_.size() < 2 || offsets_.size() > kMostStrings + 1 ||
      characters_.size() > kMostCharacters) {
    throw DataError("a dictionary of strings is empty or too large");
  }
}

ByteSpan StringDictionary::At(uint64_t rank) const {
  const Decoded& decoded = decoded_.Get([&] { return Decode(); });
  const std::span<const uint64_t> offsets = decoded.offsets.As<uint64_t>();
  if (rank >= offsets.size() - 1) {
    throw DataError({offsets_.name()}, fmt::format("rank {} is not in a dictionary of {}", rank,
                                                   Counted(offsets.size() - 1, "string")));
  }
  return decoded.characters.bytes().subspan(offsets[rank], offsets[rank + 1] - offsets[rank]);
}

StringDictionary::Decoded StringDictionary::Decode() const {
  Decoded decoded;
  CodecScratch scratch;
  offsets_.Read({0, offsets_.size()}, scratch, decoded.offsets);
  characters_.Read({0, characters_.size()}, scratch, decoded.characters);
  const std::span<const uint64_t> offsets = decoded.offsets.As<uint64_t>();
  if (!std::ranges::is_sorted(offsets) || offsets.back() != characters_.size()) {
    throw DataError({offsets_.name()}, "a dictionary's strings do not fit its characters");
  }
  return decoded;
}

}  // namespace headrace
