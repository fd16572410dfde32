#include "pack/field_reader.h"

#include <bit>
#include <numeric>

#include "codec/decoder.h"
#include "headrace/error.h"

namespace headrace {
namespace {

[[noreturn]] void ThrowOutsideTail(const PageField& field) {
  throw DataError({*field.file}, "a field lies outside the tail of its page");
}

inline ByteSpan OwnTail(const PageRow& row, const PageField& field) {
  const Range own{field.tail_begin.Get(row.page), field.tail_end.Get(row.page)};
  if (own.begin > own.end || own.end > row.tail.size()) [[unlikely]]
    ThrowOutsideTail(field);
  return row.tail.subspan(own.begin, own.size());
}

// Returns how many of the `count` bytes at `places` are below `place`. Whether a row is an
// exception is unpredictable, so this takes no branch unless there are more than 32.
inline uint32_t CountBelow(const std::byte* places, uint32_t count, uint32_t place) {
  using Bytes = uint8_t __attribute__((vector_size(16)));
  constexpr Bytes kLanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  uint32_t below = 0;
  uint32_t first = 0;
  do {
    const auto left = static_cast<uint8_t>(std::min(count - first, 32U));
    const auto half = [&](uint8_t skip) {
      return (Load<Bytes>(places + first + skip) < static_cast<uint8_t>(place)) &
             (kLanes + skip < left) & 1;
    };
    const auto sums = std::bit_cast<std::array<uint64_t, 2>>(half(0) + half(16));
    below += static_cast<uint32_t>((sums[0] + sums[1]) * 0x0101010101010101 >> 56);
    first += 32;
  } while (first < count);
  return below;
}

// The places of a page's exceptions come first, in order, and then an item for each.
inline uint64_t GetException(const PageRow& row, const PageField& field) {
  const ByteSpan own = OwnTail(row, field);
  const uint32_t count = static_cast<uint32_t>(own.size()) / (1 + field.item_size);
  const uint32_t index = CountBelow(own.data(), count, row.place);
  const uint64_t is_listed =
      0 - (static_cast<uint64_t>(index < count) &
           static_cast<uint64_t>(Load<uint8_t>(own.data() + index) == row.place));
  const uint64_t item = Load<uint64_t>(own.data() + count + index * field.item_size);
  const uint64_t listed = field.tail_reference + (item & LowBits(8 * field.item_size));
  if (field.tail == Tail::kRawExceptions && is_listed != 0) return listed;
  return field.map.ValueOf((listed & is_listed) |
                           ((row.Origin(field) + field.escape) & ~is_listed));
}

}  // namespace

uint64_t FieldReader::GetEscaped(const PageRow& row, const PageField& field, size_t index) {
  return field.tail == Tail::kList ? GetListed(row, field, index) : GetException(row, field);
}

uint64_t FieldReader::GetListed(const PageRow& row, const PageField& field, size_t index) {
  if (!HasDecoded(row, field)) {
    const Range places = PlacesToDecode(row, field);
    const Range wanted{places.begin * field.count, places.end * field.count};
    const std::byte* items = Decode(row, field, wanted);
    VisitUnsigned(field.item_size, [&]<class T>(T) {
      const auto* first = reinterpret_cast<const T*>(items);
      numbers_.assign(first, first + wanted.size());
    });
    Keep(row, field, places);
  }
  return field.map.ValueOf(field.tail_reference +
                           numbers_[(row.number - rows_.begin) * field.count + index]);
}

Range FieldReader::SumLengths(const PageRow& row, const PageField& field) {
  if (!HasDecoded(row, field)) {
    const Range places = PlacesToDecode(row, field);
    const std::byte* items = Decode(row, field, {0, places.end});
    VisitUnsigned(field.item_size, [&]<class T>(T) {
      const std::span lengths(reinterpret_cast<const T*>(items), places.end);
      const uint64_t start = field.reference + field.base.Get(row.page);
      numbers_.assign(1, std::accumulate(lengths.begin(), lengths.begin() + row.place,
                                         start + field.tail_reference * row.place));
      for (const T length : lengths.subspan(places.begin))
        numbers_.push_back(numbers_.back() + field.tail_reference + length);
    });
    Keep(row, field, places);
  }
  const size_t at = row.number - rows_.begin;
  return {numbers_[at], numbers_[at + 1]};
}

Range FieldReader::PlacesToDecode(const PageRow& row, const PageField& field) const {
  const bool follows = &field == field_ && row.number == rows_.end;
  return {row.place, std::min<uint64_t>(row.page_rows, row.place + (follows ? kMostRows : 1))};
}

const std::byte* FieldReader::Decode(const PageRow& row, const PageField& field, Range wanted) {
  items_.Resize(wanted.size() * field.item_size);
  try {
    ListDecoder::DecodeChunk(OwnTail(row, field),
                             {field.item_size, row.page_rows * field.count, wanted, items_.data()},
                             {{}, field.item_size, false}, scratch_);
  } catch (const DataError& error) {
    throw error.Within({*field.file});
  }
  return items_.data();
}

void FieldReader::Keep(const PageRow& row, const PageField& field, Range places) {
  field_ = &field;
  rows_ = {row.number, row.number + places.size()};
}

}  // namespace headrace
