#include "pack/field_mapper.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "codec/encodings/divisor.h"
#include "column/types.h"

namespace headrace {
namespace {

// Returns the values as numbers of 64 bits, with their signs extended if they have any.
std::vector<uint64_t> Widened(const List& values) {
  return VisitUnsigned(values.value_size, [&]<class T>(T) {
    const auto unsigned_values = values.As<T>();
    const auto signed_values = values.As<std::make_signed_t<T>>();
    return values.is_signed ? std::vector<uint64_t>(signed_values.begin(), signed_values.end())
                            : std::vector<uint64_t>(unsigned_values.begin(), unsigned_values.end());
  });
}

}  // namespace

FieldMapper::FieldMapper(DType dtype, EncodingId encoding) : dtype_(dtype) {
  map_.SetKind(encoding, SizeOf(dtype));
  size_in_bits_ = 16.0 * static_cast<double>(SizeOf(dtype));
}

std::vector<FieldMapper> FieldMapper::Candidates(const List& values, DType dtype,
                                                 bool is_thorough) {
  std::vector<FieldMapper> mappers;
  const ListStatistics stats(values);
  if (stats.width() <= 1) return mappers;
  if (const uint64_t divisor = CommonDivisor(stats); divisor > 1) {
    FieldMap& map = mappers.emplace_back(FieldMapper(dtype, EncodingId::kDivisor)).map_;
    map.offset_ = stats.least();
    map.divisor_ = divisor;
  }
  if (dtype == DType::kFloat32 || dtype == DType::kFloat64) AddDecimals(values, dtype, mappers);
  AddDictionaries(stats, dtype, is_thorough, mappers);
  return mappers;
}

void FieldMapper::AddDecimals(const List& values, DType dtype, std::vector<FieldMapper>& mappers) {
  constexpr size_t kSampled = 1024;
  const std::optional<unsigned> least = FindDecimalExponent(values);
  if (!least) return;
  const size_t size = values.value_size;
  Buffer sample;
  for (size_t i = 0; i < std::min(kSampled, values.count()); ++i) {
    const size_t at = values.count() <= kSampled ? i : SamplePlace(i, values.count());
    sample.Append(values.bytes.subspan(at * size, size));
  }
  // A few values may have more digits than most.
  size_t fewest_misses = SIZE_MAX;
  for (unsigned exponent = *least;
       fewest_misses > 0 && exponent <= std::min(*least + 3, MaxDecimalExponent(size));
       ++exponent) {
    FieldMapper mapper(dtype, EncodingId::kDecimal);
    mapper.map_.exponent_ = exponent;
    mapper.map_.marker_ = mapper.map_.mask_ / 2;  // no decimal is so large
    const FieldNumbers tried = mapper.Apply({sample.bytes(), size, false});
    std::map<uint64_t, size_t> missed;
    int64_t greatest = 0;
    for (size_t i = 0; i < tried.numbers.size(); ++i) {
      if (tried.IsMiss(i)) {
        ++missed[tried.numbers[i]];
      } else {
        greatest = std::max(greatest, static_cast<int64_t>(tried.numbers[i]));
      }
    }
    auto misses = static_cast<size_t>(std::ranges::count(tried.misses, 1));
    if (!missed.empty()) {
      const auto commonest =
          std::ranges::max_element(missed, {}, &decltype(missed)::value_type::second);
      mapper.map_.exception_ = commonest->first;
      misses -= commonest->second;
      // The marker lies next to the numbers, in place of one that no value has.
      const FieldNumbers all = mapper.Apply(values);
      for (size_t i = 0; i < all.numbers.size(); ++i) {
        if (!all.IsMiss(i) && all.numbers[i] != mapper.map_.marker_)
          greatest = std::max(greatest, static_cast<int64_t>(all.numbers[i]));
      }
      mapper.map_.marker_ = static_cast<uint64_t>(greatest + 1);
    }
    if (misses < fewest_misses) mappers.push_back(std::move(mapper));
    fewest_misses = std::min(misses, fewest_misses);
  }
}

void FieldMapper::AddDictionaries(const ListStatistics& values, DType dtype, bool is_thorough,
                                  std::vector<FieldMapper>& mappers) {
  constexpr size_t kMostByValue = 8192;
  const size_t size = SizeOf(dtype);
  std::optional<Dictionary> dictionary = Dictionary::Count(
      values, is_thorough ? values.count / 4 * 3
                          : std::min(values.count / 2, FieldMap::kMostListedEntries));
  if (!dictionary) return;
  const size_t distinct = dictionary->size();
  Buffer sorted = dictionary->Sort();
  const auto counted =
      std::make_shared<Counted>(Counted{std::move(*dictionary), std::move(sorted)});
  const ByteSpan by_frequency = counted->by_frequency.bytes();

  // Ranks by frequency make common values small. A list of only those leaves the rest as misses.
  if (distinct <= FieldMap::kMostEntries)
    mappers.push_back(OfEntries(dtype, counted, by_frequency));
  for (const size_t listed : {256, 1024, 4096}) {
    if (is_thorough && distinct > 2 * listed && values.width() > 24)
      mappers.push_back(OfEntries(dtype, counted, by_frequency.first(listed * size)));
  }
  if (distinct > kMostByValue) return;

  // `order` lists the ranks by frequency in their new order.
  const auto add_reordered = [&](std::span<const uint64_t> order, Buffer& entries) {
    std::vector<uint32_t> renumbered(distinct);
    for (uint32_t place = 0; place < distinct; ++place) {
      renumbered[order[place]] = place;
      entries.Append(by_frequency.subspan(order[place] * size, size));
    }
    mappers.emplace_back(OfEntries(dtype, counted, entries.bytes())).renumbered_ =
        std::move(renumbered);
  };

  // Ranks by value keep neighbouring values close.
  const std::vector<uint64_t> entries = Widened({by_frequency, size, IsSigned(dtype)});
  std::vector<uint64_t> order(distinct);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint64_t rank) { return static_cast<int64_t>(entries[rank]); });
  add_reordered(order, counted->by_value);

  // If the values come in a cycle, as in panel data, their places in it have a slope of 1.
  Buffer first_ranks;
  first_ranks.Resize(distinct * size);
  counted->ranks.Rank({values.list.bytes.first(distinct * size), size, false}, first_ranks.data());
  const std::vector<uint64_t> cycle = Widened({first_ranks.bytes(), size, false});
  if (std::set(cycle.begin(), cycle.end()).size() == distinct)
    add_reordered(cycle, counted->by_turn);
}

FieldMapper FieldMapper::OfEntries(DType dtype, std::shared_ptr<const Counted> counted,
                                   ByteSpan entries) {
  FieldMapper mapper(dtype, EncodingId::kDictionary);
  mapper.entry_count_ = entries.size() / SizeOf(dtype);
  const auto count = static_cast<double>(mapper.entry_count_);
  if (mapper.entry_count_ <= FieldMap::kMostListedEntries) {
    mapper.map_.entries_ = Widened({entries, SizeOf(dtype), false});
    mapper.size_in_bits_ = 8.0 * static_cast<double>(entries.size());
  } else {
    // The array stores the differences within long sorted stretches.
    mapper.array_entries_ = entries;
    mapper.size_in_bits_ = count * (counted->ranks.width() - std::log2(count) + 5);
  }
  mapper.counted_ = std::move(counted);
  return mapper;
}

double FieldMapper::penalty() const {
  if (map_.needs_array()) return 2;  // the entries do not stay in the CPU's nearest cache
  return map_.is_linear_ ? 0 : 0.25;
}

FieldNumbers FieldMapper::Apply(const List& values) const {
  const size_t size = values.value_size;
  if (map_.encoding_ == EncodingId::kRaw) return {Widened(values), {}};
  if (map_.encoding_ == EncodingId::kDivisor) {
    FieldNumbers divided{Widened(values), {}};
    for (uint64_t& number : divided.numbers)
      number = ((number - map_.offset_) & map_.mask_) / map_.divisor_;
    return divided;
  }

  const bool is_decimal = map_.encoding_ == EncodingId::kDecimal;
  Buffer mapped;
  mapped.Resize(values.bytes.size());
  std::vector<uint8_t> misses(values.count());
  is_decimal ? ToDecimals(values, map_.exponent_, mapped.data(), misses.data())
             : counted_->ranks.Rank(values, mapped.data());
  std::vector<uint64_t> numbers = Widened({mapped.bytes(), size, is_decimal});
  bool has_misses = false;
  VisitUnsigned(size, [&]<class T>(T) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (!renumbered_.empty()) numbers[i] = renumbered_[numbers[i]];
      if (is_decimal ? misses[i] == 0 : numbers[i] < entry_count_) continue;
      const T value = values.As<T>()[i];
      const bool is_marked = is_decimal && value == map_.exception_;
      numbers[i] = is_marked ? map_.marker_ : value;
      misses[i] = is_marked ? 0 : 1;
      has_misses |= !is_marked;
    }
  });
  if (!has_misses) misses.clear();
  return {std::move(numbers), std::move(misses)};
}

}  // namespace headrace
