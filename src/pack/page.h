// Pages hold all that is narrow about a few rows: small values, validity, and where lists end.
// Within a row group every row is the same bit-packed struct, so a row is found by multiplying and
// costs one or two cache lines, however many columns it has. What would widen that struct for all
// rows lies in the page's tail instead.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/byte_cursor.h"
#include "base/crc.h"
#include "pack/field_map.h"

namespace headrace {

// An unsigned number at some bit of a struct. One unaligned load reads it, because a field of
// more than 56 bits is widened to 64 and starts on a byte.
struct BitField {
  // Returns the field's number in the struct that starts `skipped` bits after `bytes`. Loads, and
  // ignores, up to 8 bytes past the struct.
  [[nodiscard]] uint64_t Get(const std::byte* bytes, uint64_t skipped = 0) const {
    return Load<uint64_t>(bytes + (skipped + bit) / 8) >> ((skipped + bit) % 8) & mask;
  }
  // Returns the field of a row's value number `index`, given that this is the field of its first.
  [[nodiscard]] BitField Nth(size_t index) const { return {bit + index * BitWidth(mask), mask}; }

  uint64_t bit = 0;
  uint64_t mask = 0;
};

// Returns the bits that a number of `width` bits is given in a struct.
constexpr unsigned StoredWidth(unsigned width) { return width > 56 ? 64 : width; }

// What a field has in the tail of each page. The numbers are stored in files.
enum class Tail : uint8_t {
  kNothing,
  kExceptions,     // the numbers that do not fit the codes
  kRawExceptions,  // the same as values, to which the field's map does not apply
  kList,           // all its numbers, as one of the codec's lists
};

// A field as a row group's descriptor describes it.
struct FieldFormat {
  void AppendTo(Buffer& descriptor) const;
  // Throws DataError.
  static FieldFormat Read(ByteCursor& descriptor, unsigned version);

  uint64_t reference = 0;
  unsigned base_width = 0;
  unsigned code_width = 0;
  uint64_t slope = 0;
  Tail tail = Tail::kNothing;
  unsigned end_width = 0;       // of where its part of a page's tail ends
  uint64_t tail_reference = 0;  // is added to each item there
  unsigned item_size = 0;
};

// One field of a page. Its number in a row is reference + the page's base + slope x the row's place
// in the page + the row's code. Bases make sorted and slowly changing columns small; other columns
// have a base of no bits.
struct PageField {
  // What every read needs comes first, so that it shares a cache line.
  BitField code;
  uint64_t reference = 0;
  // The code that sends a reader to the tail: all ones, or for a field with no tail, the 64 ones
  // that hardly any code is.
  uint64_t escape = UINT64_MAX;
  bool is_level = true;  // it has no base and no slope
  bool is_plain = true;  // nor a tail or a map, so its value is the reference plus the code
  FieldMap map;
  uint64_t slope = 0;
  BitField base;

  Tail tail = Tail::kNothing;
  unsigned item_size = 0;
  uint64_t tail_reference = 0;
  BitField tail_begin;
  BitField tail_end;
  size_t count = 1;                   // values in each row
  const std::string* file = nullptr;  // for errors
};

// Points to a row within its page.
struct PageRow {
  [[nodiscard]] uint64_t Origin(const PageField& field) const {
    return field.reference + (field.is_level ? 0 : field.base.Get(page) + field.slope * place);
  }

  const std::byte* page;
  uint64_t bit;  // at which the row starts in the page
  ByteSpan tail;
  uint32_t number;  // within the group
  uint32_t row_bits;
  uint32_t place;  // within the page
  uint32_t page_rows;
};

// The shape of a row group's pages.
class PageLayout {
 public:
  static constexpr unsigned kMaxShift = 14;
  // An exception names its row by one byte.
  static constexpr unsigned kMaxExceptionShift = 8;
  // Readers load, and ignore, up to this many bytes after a page.
  static constexpr size_t kSlack = 32;

  // Returns whether a field with `count` values in each row can have that tail.
  static bool Allows(Tail tail, unsigned shift, size_t count);

  PageLayout() = default;
  PageLayout(unsigned version, unsigned shift, uint64_t rows)
      : shift_(shift), rows_(rows), pads_rows_(version == 1 || shift < 3) {}

  // Places the next field, which has `count` values in each row. Throws DataError.
  PageField Add(const FieldFormat& format, size_t count);
  // Whether any field has a tail. Each page's size must then be given, by AddTail().
  [[nodiscard]] bool has_tails() const { return has_tails_; }
  void AddTail(uint64_t size) { tail_starts_.push_back(tail_starts_.back() + size); }

  [[nodiscard]] uint64_t pages() const { return CeilDiv(rows_, uint64_t{1} << shift_); }
  [[nodiscard]] uint64_t PageOf(uint64_t row) const { return row >> shift_; }
  [[nodiscard]] Range RowsOf(uint64_t page) const {
    return {page << shift_, std::min(rows_, (page + 1) << shift_)};
  }
  // The distance from one row to the next.
  [[nodiscard]] uint64_t row_bits() const { return row_bits_; }
  // Returns the bit at which a page has its row number `place`.
  [[nodiscard]] uint64_t RowBit(uint64_t place) const {
    return 8 * bases_size_ + place * row_bits_;
  }
  // Returns where the tail starts in a page of that many rows.
  [[nodiscard]] uint64_t TailOffset(uint64_t rows) const { return CeilDiv(RowBit(rows), 8); }

  // Returns where a page starts, counted from the first, or for pages() where the last ends.
  [[nodiscard]] uint64_t StartOf(uint64_t page) const {
    return page * (bases_size_ + kChecksumSize) +
           CeilDiv(std::min(rows_, page << shift_) * row_bits_, 8) +
           (has_tails_ ? tail_starts_[page] : 0);
  }

  [[nodiscard]] PageRow Locate(const std::byte* bytes, uint64_t row) const {
    const uint64_t page = PageOf(row);
    const Range rows = RowsOf(page);
    const uint64_t tail_size = has_tails_ ? tail_starts_[page + 1] - tail_starts_[page] : 0;
    return {bytes,
            RowBit(row - rows.begin),
            {bytes + TailOffset(rows.size()), tail_size},
            static_cast<uint32_t>(row),
            static_cast<uint32_t>(row_bits_),
            static_cast<uint32_t>(row - rows.begin),
            static_cast<uint32_t>(rows.size())};
  }

 private:
  unsigned shift_ = 0;
  uint64_t rows_ = 0;
  bool pads_rows_ = false;  // to whole bytes
  uint64_t used_base_bits_ = 0;
  uint64_t used_row_bits_ = 0;
  uint64_t bases_size_ = 0;
  uint64_t row_bits_ = 0;
  bool has_tails_ = false;
  BitField last_tail_end_;
  std::vector<uint64_t> tail_starts_{0};
};

}  // namespace headrace
