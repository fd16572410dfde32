#include "pack/field_map.h"

#include <algorithm>

#include "base/text.h"
#include "codec/dictionary.h"
#include "codec/encodings/divisor.h"
#include "column/types.h"
#include "headrace/error.h"

namespace headrace {
namespace {

// The most entries in a field's dictionary. Every row looks one up, and an open pack keeps all its
// dictionaries, so they must fit a CPU cache.
constexpr size_t kMostEntries = 1024;

// Estimates the bits that the values take in pages that each have a base of their own.
uint64_t BitsInPages(const List& list) {
  constexpr size_t kPageValues = 128;
  return list.count() * VisitUnsigned(list.value_size, [&]<class T>(T) {
           unsigned width = 0;
           for (std::span<const T> rest = list.As<T>(); !rest.empty();) {
             const std::span<const T> page = rest.first(std::min(rest.size(), kPageValues));
             width = std::max(width, FindFrame(page, list.is_signed).width);
             rest = rest.subspan(page.size());
           }
           return width;
         });
}

}  // namespace

FieldMap FieldMap::Choose(const List& values, DType dtype, Buffer& numbers) {
  FieldMap best;
  uint64_t best_bits = BitsInPages(values);
  const auto consider = [&](auto attempt) {
    FieldMap map;
    Buffer mapped;
    mapped.Resize(values.bytes.size());
    if (best_bits <= values.count() || !attempt(map, mapped)) return;
    const uint64_t bits =
        BitsInPages({mapped.bytes(), values.value_size, map.encoding_ == EncodingId::kDecimal});
    if (bits >= best_bits) return;
    best = std::move(map);
    best_bits = bits;
    numbers = std::move(mapped);
  };
  consider([&](FieldMap& map, Buffer& out) { return map.TryDivisor(values, out); });
  consider([&](FieldMap& map, Buffer& out) {
    return dtype == DType::kFloat32
               ? map.TryDecimal<uint32_t>(values, out)
               : dtype == DType::kFloat64 && map.TryDecimal<uint64_t>(values, out);
  });
  consider([&](FieldMap& map, Buffer& out) { return map.TryDictionary(values, best_bits, out); });
  return best;
}

bool FieldMap::TryDivisor(const List& values, Buffer& numbers) {
  const ListStatistics stats(values);
  encoding_ = EncodingId::kDivisor;
  offset_ = stats.least();
  divisor_ = CommonDivisor(stats);
  if (divisor_ < 2) return false;
  Divide(stats, divisor_, numbers.data());
  return true;
}

template <class T>
bool FieldMap::TryDecimal(const List& values, Buffer& numbers) {
  const std::optional<unsigned> sampled = FindDecimalExponent(values);
  if (!sampled) return false;
  encoding_ = EncodingId::kDecimal;
  const std::span<const T> floats = values.As<T>();
  const std::span<T> integers = numbers.As<T>();
  std::vector<uint8_t> misses(floats.size());
  // A few values may have more digits than the sample has.
  const unsigned last = std::min(*sampled + 3, MaxDecimalExponent(sizeof(T)));
  for (exponent_ = *sampled; exponent_ <= last; ++exponent_) {
    ToDecimals(values, exponent_, numbers.data(), misses.data());
    std::optional<T> exception;
    std::make_signed_t<T> greatest = std::numeric_limits<decltype(greatest)>::min();
    size_t i = 0;
    for (; i < floats.size(); ++i) {
      if (misses[i] == 0) {
        greatest = std::max(greatest, static_cast<decltype(greatest)>(integers[i]));
      } else if (exception = exception.value_or(floats[i]); exception != floats[i]) {
        break;
      }
    }
    if (i < floats.size()) continue;
    marker_ = static_cast<T>(greatest + 1);
    exception_ = exception.value_or(0);
    for (i = 0; i < floats.size(); ++i)
      integers[i] = misses[i] == 0 ? integers[i] : static_cast<T>(marker_);
    return true;
  }
  return false;
}

bool FieldMap::TryDictionary(const List& values, uint64_t bits_to_beat, Buffer& numbers) {
  std::optional<Dictionary> dictionary = Dictionary::Count(ListStatistics(values), kMostEntries);
  if (!dictionary) return false;
  const uint64_t bits = values.count() * BitWidth(dictionary->size() - 1) +
                        8 * values.value_size * dictionary->size();
  if (bits >= bits_to_beat / 4 * 3) return false;
  encoding_ = EncodingId::kDictionary;
  const Buffer sorted = dictionary->Sort();
  VisitUnsigned(values.value_size,
                [&]<class T>(T) { entries_.assign(sorted.As<T>().begin(), sorted.As<T>().end()); });
  dictionary->Rank(values, numbers.data());
  return true;
}

FieldMap FieldMap::Read(ByteCursor& descriptor, size_t value_size) {
  const auto value = [&](std::string_view what) {
    return VisitUnsigned(value_size,
                         [&]<class T>(T) -> uint64_t { return descriptor.Read<T>(what); });
  };
  FieldMap map;
  map.encoding_ = descriptor.Read<EncodingId>("a field's encoding");
  if (map.encoding_ == EncodingId::kDivisor) {
    map.offset_ = value("an offset");
    map.divisor_ = value("a divisor");
  } else if (map.encoding_ == EncodingId::kDecimal && value_size >= 4) {
    map.exponent_ = static_cast<unsigned>(
        descriptor.VarintUpTo(MaxDecimalExponent(value_size), "a decimal exponent"));
    map.marker_ = value("a marker");
    map.exception_ = value("an exception");
  } else if (map.encoding_ == EncodingId::kDictionary) {
    map.entries_.resize(descriptor.Count("a dictionary's length"));
    for (uint64_t& entry : map.entries_) entry = value("a dictionary");
  } else if (map.encoding_ != EncodingId::kRaw) {
    throw DataError(fmt::format("field encoding {} is unknown; a newer headrace may read it",
                                static_cast<unsigned>(map.encoding_)));
  }
  return map;
}

void FieldMap::AppendTo(Buffer& descriptor, size_t value_size) const {
  const auto append = [&](const uint64_t& value) {
    descriptor.Append(std::as_bytes(std::span(&value, 1)).first(value_size));
  };
  descriptor.AppendValue(encoding_);
  if (encoding_ == EncodingId::kDivisor) {
    append(offset_);
    append(divisor_);
  } else if (encoding_ == EncodingId::kDecimal) {
    AppendVarint(exponent_, descriptor);
    append(marker_);
    append(exception_);
  } else if (encoding_ == EncodingId::kDictionary) {
    AppendVarint(entries_.size(), descriptor);
    std::ranges::for_each(entries_, append);
  }
}

}  // namespace headrace
