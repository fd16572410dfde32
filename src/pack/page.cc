#include "pack/page.h"

#include <bit>

#include "headrace/error.h"

namespace headrace {
namespace {

BitField Place(unsigned width, size_t count, uint64_t& used_bits) {
  width = StoredWidth(width);
  if (width == 64) used_bits = CeilDiv(used_bits, 8) * 8;
  const BitField field{used_bits, LowBits(width)};
  used_bits += width * count;
  return field;
}

}  // namespace

void FieldFormat::AppendTo(Buffer& descriptor) const {
  for (const uint64_t number : std::initializer_list<uint64_t>{reference, base_width, code_width,
                                                               slope, static_cast<uint8_t>(tail)})
    AppendVarint(number, descriptor);
  if (tail == Tail::kNothing) return;
  for (const uint64_t number :
       std::initializer_list<uint64_t>{end_width, tail_reference, item_size})
    AppendVarint(number, descriptor);
}

FieldFormat FieldFormat::Read(ByteCursor& descriptor, unsigned version) {
  const auto small = [&](unsigned most, std::string_view what) {
    return static_cast<unsigned>(descriptor.VarintUpTo(most, what));
  };
  FieldFormat format{descriptor.Varint("a field's reference"), small(64, "a base's width"),
                     small(64, "a code's width")};
  if (version == 1) return format;
  format.slope = descriptor.Varint("a field's slope");
  format.tail = static_cast<Tail>(small(static_cast<unsigned>(Tail::kList), "the kind of a tail"));
  if (format.tail == Tail::kNothing) return format;
  format.end_width = small(32, "the width of a tail's end");
  format.tail_reference = descriptor.Varint("a tail's reference");
  format.item_size = small(8, "the size of a tail's items");
  return format;
}

bool PageLayout::Allows(Tail tail, unsigned shift, size_t count) {
  if (tail == Tail::kList) return count << shift <= UINT16_MAX;
  return tail == Tail::kNothing || (count == 1 && shift <= kMaxExceptionShift);
}

PageField PageLayout::Add(const FieldFormat& format, size_t count) {
  const bool is_list = format.tail == Tail::kList;
  if (!Allows(format.tail, shift_, count) ||
      (format.tail != Tail::kNothing && format.code_width > 56) ||
      (is_list && (format.code_width > 0 || !std::has_single_bit(format.item_size))))
    throw DataError("a field's tail does not suit its pages");
  PageField field;
  field.reference = format.reference;
  field.slope = format.slope;
  field.is_level = format.slope == 0 && format.base_width == 0;
  field.is_plain = field.is_level && format.tail == Tail::kNothing;
  field.base = Place(format.base_width, 1, used_base_bits_);
  field.code = Place(format.code_width, count, used_row_bits_);
  field.count = count;
  if (format.tail != Tail::kNothing) {
    has_tails_ = true;
    field.escape = field.code.mask;
    field.tail = format.tail;
    field.item_size = format.item_size;
    field.tail_reference = format.tail_reference;
    field.tail_begin = last_tail_end_;
    field.tail_end = last_tail_end_ = Place(format.end_width, 1, used_base_bits_);
  }
  pads_rows_ = pads_rows_ || StoredWidth(format.code_width) == 64;
  bases_size_ = CeilDiv(used_base_bits_, 8);
  row_bits_ = pads_rows_ ? 8 * CeilDiv(used_row_bits_, 8) : used_row_bits_;
  return field;
}

}  // namespace headrace
