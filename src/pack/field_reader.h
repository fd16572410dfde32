#pragma once

#include <array>
#include <span>
#include <vector>

#include "codec/scratch.h"
#include "pack/page.h"

namespace headrace {

// Reads the fields of rows in their pages, on one thread. The fields must outlive it. Methods throw
// DataError.
class FieldReader {
 public:
  static constexpr size_t kMostRows = 64;

  // Returns the row's value number `index`. Bits beyond the size of the field's values are not
  // specified.
  uint64_t Get(const PageRow& row, const PageField& field, size_t index = 0) {
    const uint64_t code = field.code.Nth(index).Get(row.page, row.bit);
    if (code == field.escape) [[unlikely]]
      return GetEscaped(row, field, index);
    return field.map.ValueOf(row.Origin(field) + code);
  }

  // Writes the one value that each of up to kMostRows `rows` has in `field_of(row)`. A Row has a
  // PageRow `at`. Escapes are put off to a second loop, since a branch on each would often be
  // mispredicted.
  template <class T, class Row, class FieldOf>
  void GetEach(std::span<const Row> rows, FieldOf field_of, T* __restrict out) {
    std::array<uint8_t, kMostRows> escaped;  // NOLINT(*-member-init)
    size_t escapes = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      const PageField& field = field_of(rows[i]);
      const uint64_t code = field.code.Get(rows[i].at.page, rows[i].at.bit);
      if (field.is_plain) {
        out[i] = static_cast<T>(field.reference + code);
        continue;
      }
      uint64_t number = rows[i].at.Origin(field) + code;
      if (field.escape != UINT64_MAX) {
        const uint64_t is_escape = code == field.escape ? 1 : 0;
        escaped[escapes] = static_cast<uint8_t>(i);
        escapes += is_escape;
        number &= is_escape - 1;
      }
      out[i] = static_cast<T>(field.map.ValueOf(number));
    }
    for (const uint8_t i : std::span(escaped).first(escapes))
      out[i] = static_cast<T>(GetEscaped(rows[i].at, field_of(rows[i]), 0));
  }

  // Returns the range of the row's list. A list starts where the previous row's ends, and a page's
  // first list starts at the base.
  Range GetList(const PageRow& row, const PageField& field) {
    if (field.tail == Tail::kList) [[unlikely]]
      return SumLengths(row, field);
    const uint64_t origin = row.Origin(field);
    return {origin + (row.place > 0 ? field.code.Get(row.page, row.bit - row.row_bits) : 0),
            origin + field.slope + field.code.Get(row.page, row.bit)};
  }

 private:
  uint64_t GetEscaped(const PageRow& row, const PageField& field, size_t index);
  [[gnu::noinline]] uint64_t GetListed(const PageRow& row, const PageField& field, size_t index);
  Range SumLengths(const PageRow& row, const PageField& field);

  [[nodiscard]] bool HasDecoded(const PageRow& row, const PageField& field) const {
    return &field == field_ && row.number - rows_.begin < rows_.size();
  }
  // Returns the places in the page of the rows to decode for `row`: it alone, or if it follows the
  // last ones, those after it too.
  [[nodiscard]] Range PlacesToDecode(const PageRow& row, const PageField& field) const;
  // Decodes the `wanted` items of the field's list in the row's page, and returns them.
  const std::byte* Decode(const PageRow& row, const PageField& field, Range wanted);
  void Keep(const PageRow& row, const PageField& field, Range places);

  // The numbers of some `rows_` of one field, or the bounds of their lists.
  const PageField* field_ = nullptr;
  Range rows_;
  std::vector<uint64_t> numbers_;

  Buffer items_;
  CodecScratch scratch_;
};

}  // namespace headrace
