#include "pack/field_reader.h"

#include <numeric>

#include "codec/decoder.h"
#include "headrace/error.h"

namespace headrace {
namespace {

ByteSpan OwnTail(const PageRow& row, const PageField& field) {
  const Range own{field.tail_begin.Get(row.page), field.tail_end.Get(row.page)};
  if (own.begin > own.end || own.end > row.tail.size()) [[unlikely]]
    throw DataError({*field.file}, "a field lies outside the tail of its page");
  return row.tail.subspan(own.begin, own.size());
}

}  // namespace

uint64_t FieldReader::GetEscaped(const PageRow& row, const PageField& field, size_t index) {
  if (field.tail == Tail::kList) {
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
  // The places of the rows that are exceptions come first, and then an item for each.
  const ByteSpan own = OwnTail(row, field);
  const uint32_t count = static_cast<uint32_t>(own.size()) / (1 + field.item_size);
  const auto* found =
      static_cast<const std::byte*>(std::memchr(own.data(), static_cast<int>(row.place), count));
  if (found == nullptr) return field.map.ValueOf(row.Origin(field) + field.escape);
  const std::byte* item = own.data() + count + (found - own.data()) * field.item_size;
  const uint64_t number =
      field.tail_reference + (Load<uint64_t>(item) & LowBits(8 * field.item_size));
  return field.tail == Tail::kRawExceptions ? number : field.map.ValueOf(number);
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
