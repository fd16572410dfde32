// Pages hold all that is narrow about a few rows: small values, validity, and where lists end.
// Within a row group every row is the same bit-packed struct and every page the same size, so a
// row is found by multiplying and costs one or two cache lines, however many columns it has.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/byte_cursor.h"
#include "base/crc.h"
#include "headrace/compressed_buffer.h"
#include "pack/field_map.h"

namespace headrace {

// An unsigned number at some bit of a struct. One unaligned load reads it, because a field of
// more than 56 bits is widened to 64 and starts on a byte.
struct BitField {
  // Returns the field's number in `record`. Loads, and ignores, up to 8 bytes past the struct.
  [[nodiscard]] uint64_t Get(const std::byte* record) const {
    return Load<uint64_t>(record + bit / 8) >> (bit % 8) & mask;
  }
  // Returns the field of a row's value number `index`, given that this is the field of its first.
  [[nodiscard]] BitField Nth(size_t index) const { return {bit + index * BitWidth(mask), mask}; }

  uint64_t bit = 0;
  uint64_t mask = 0;
};

// One field of a page. Its number in a row is reference + the page's base + the row's code, wrapped
// to its type. Bases make sorted and slowly changing columns small; other columns have a base of no
// bits.
struct PageField {
  uint64_t reference = 0;
  BitField base;
  BitField code;
};

// Points to a row within its page, and reads its fields.
struct PageRow {
  [[nodiscard]] uint64_t Base(const PageField& field) const {
    return field.reference + field.base.Get(page);
  }
  [[nodiscard]] uint64_t Get(const PageField& field, size_t index) const {
    return Base(field) + field.code.Nth(index).Get(row);
  }
  [[nodiscard]] uint64_t Get(const PageField& field) const {
    return Base(field) + field.code.Get(row);
  }
  // Returns the range of the row's list. A list starts where the previous row's ends, and a page's
  // first list starts at the base.
  [[nodiscard]] Range GetList(const PageField& field) const {
    return {Base(field) + (previous != nullptr ? field.code.Get(previous) : 0), Get(field)};
  }

  const std::byte* page;
  const std::byte* row;
  const std::byte* previous;  // null for the first row of a page
};

// The shape of a row group's pages.
class PageLayout {
 public:
  static constexpr unsigned kMaxShift = 10;

  explicit PageLayout(unsigned shift) : shift_(shift) {}

  // Places the next field, which has `count` values in each row.
  PageField Add(uint64_t reference, unsigned base_width, unsigned code_width, size_t count);
  // Reads the next field's description from `descriptor`, and places it as Add() does. Throws
  // DataError.
  PageField Read(ByteCursor& descriptor, size_t count);

  [[nodiscard]] uint64_t rows_per_page() const { return uint64_t{1} << shift_; }
  [[nodiscard]] uint64_t PageOf(uint64_t row) const { return row >> shift_; }
  [[nodiscard]] uint64_t row_size() const { return CeilDiv(row_bits_, 8); }
  [[nodiscard]] uint64_t RowOffset(uint64_t row) const {
    return CeilDiv(base_bits_, 8) + (row & LowBits(shift_)) * row_size();
  }
  [[nodiscard]] uint64_t page_size() const {
    return RowOffset(0) + (row_size() << shift_) + kChecksumSize;
  }
  // Returns the bytes of all the pages for `rows` rows. The last page has only the rows that are
  // left.
  [[nodiscard]] uint64_t TotalSize(uint64_t rows) const {
    return CeilDiv(rows, rows_per_page()) * (RowOffset(0) + kChecksumSize) + rows * row_size();
  }

  [[nodiscard]] PageRow Locate(const std::byte* page, uint64_t row) const {
    const std::byte* at = page + RowOffset(row);
    return {page, at, (row & LowBits(shift_)) == 0 ? nullptr : at - row_size()};
  }

 private:
  unsigned shift_;
  uint64_t base_bits_ = 0;
  uint64_t row_bits_ = 0;
};

enum class FieldRole : uint8_t {
  kNumbers,  // the format's own numbers, such as validity
  kList,     // int64 offsets, one more than there are rows
  kValues,   // a column's values, for which the descriptor has a FieldMap
};

// What one field holds for every row of a group.
struct FieldInput {
  DType dtype;
  const std::byte* values;
  size_t count = 1;  // values in each row
  FieldRole role = FieldRole::kNumbers;

  [[nodiscard]] bool is_list() const { return role == FieldRole::kList; }
};

struct StoredPart {
  uint64_t size;
  EncodingSet uses;
};

// Appends the page size and each field's description to `descriptor`, and the pages to `body`.
// Returns how each field was stored.
std::vector<StoredPart> EncodePages(std::vector<FieldInput> inputs, uint64_t rows, Codec codec,
                                    Buffer& descriptor, Buffer& body);

}  // namespace headrace
