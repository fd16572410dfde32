#include "pack/page.h"

#include <algorithm>

#include "base/text.h"
#include "codec/bitpack.h"
#include "column/types.h"
#include "headrace/error.h"

namespace headrace {
namespace {

// Pages are kept small, so that a row read from disk seldom straddles two disk pages.
constexpr uint64_t kPageBytes = 2048;
constexpr uint64_t kShortPageBytes = 512;
// Short pages keep the codes of sorted columns and of list ends short.
constexpr unsigned kLongestPageShift = 7;

BitField Place(unsigned width, size_t count, uint64_t& used_bits) {
  if (width > 56) {
    width = 64;
    used_bits = CeilDiv(used_bits, 8) * 8;
  }
  const BitField field{used_bits, LowBits(width)};
  used_bits += width * count;
  return field;
}

// Stores `value` in `field` by ORing it into zeroed memory. Touches up to 8 bytes past the struct.
void Put(BitField field, uint64_t value, std::byte* record) {
  std::byte* at = record + field.bit / 8;
  Store(Load<uint64_t>(at) | value << (field.bit % 8), at);
}

struct FieldPlan {
  uint64_t reference = 0;
  unsigned code_width = 0;
  unsigned base_width = 0;
  std::vector<uint64_t> bases{};  // for each page, less the reference; empty if there are none
  PageField field{};
};

template <class T>
std::span<const T> ValuesOf(const FieldInput& input, Range rows) {
  return {reinterpret_cast<const T*>(input.values) + rows.begin * input.count,
          rows.size() * input.count};
}

// Chooses a map for the field and returns it. Unless it is raw, points `input` at the mapped
// numbers.
FieldMap Map(FieldInput& input, uint64_t rows, Buffer& numbers) {
  const size_t size = SizeOf(input.dtype);
  FieldMap map =
      FieldMap::Choose({{input.values, rows * input.count * size}, size, IsSigned(input.dtype)},
                       input.dtype, numbers);
  if (map.encoding() != EncodingId::kRaw) {
    input.dtype = IntegerOfSize(size, map.encoding() == EncodingId::kDecimal);
    input.values = numbers.data();
  }
  return map;
}

// Plans a field with one frame for the whole group. For lists, the width is only a guess from their
// mean length.
FieldPlan PlanWhole(const FieldInput& input, uint64_t rows) {
  FieldPlan plan;
  if (input.is_list()) {
    plan.code_width = BitWidth(CeilDiv(ValuesOf<uint64_t>(input, {0, rows + 1}).back(), rows)
                               << kLongestPageShift);
    return plan;
  }
  VisitUnsigned(SizeOf(input.dtype), [&]<class T>(T) {
    const Frame<T> frame = FindFrame(ValuesOf<T>(input, {0, rows}), IsSigned(input.dtype));
    plan.reference = frame.reference;
    plan.code_width = frame.width;
  });
  return plan;
}

// Plans a field with a base for each page.
FieldPlan PlanByPage(const FieldInput& input, uint64_t rows, uint64_t page_rows,
                     uint64_t reference) {
  FieldPlan plan;
  plan.reference = reference;
  for (uint64_t first = 0; first < rows; first += page_rows) {
    const Range page{first, std::min(rows, first + page_rows) + (input.is_list() ? 1 : 0)};
    VisitUnsigned(SizeOf(input.dtype), [&]<class T>(T) {
      const Frame<T> frame = FindFrame(ValuesOf<T>(input, page), IsSigned(input.dtype));
      plan.bases.push_back(static_cast<T>(frame.reference - reference));
      plan.code_width = std::max(plan.code_width, frame.width);
    });
    plan.base_width = std::max(plan.base_width, BitWidth(plan.bases.back()));
  }
  return plan;
}

uint64_t BitsPerPage(const FieldInput& input, const FieldPlan& plan, uint64_t page_rows) {
  return plan.base_width + plan.code_width * input.count * page_rows;
}

void FillPage(const FieldInput& input, const FieldPlan& plan, const PageLayout& layout, Range rows,
              std::byte* page) {
  const uint64_t base = plan.bases.empty() ? 0 : plan.bases[layout.PageOf(rows.begin)];
  Put(plan.field.base, base, page);
  if (plan.code_width == 0) return;
  const uint64_t skip = input.is_list() ? 1 : 0;
  const uint64_t origin = plan.reference + base;
  const uint64_t row_size = layout.row_size();
  VisitUnsigned(SizeOf(input.dtype), [&]<class T>(T) {
    const std::span<const T> values = ValuesOf<T>(input, {rows.begin + skip, rows.end + skip});
    for (size_t index = 0; index < input.count; ++index) {
      const BitField code = plan.field.code.Nth(index);
      std::byte* row = page + layout.RowOffset(0);
      for (size_t i = index; i < values.size(); i += input.count, row += row_size) {
        Put(code, static_cast<T>(values[i] - origin), row);
      }
    }
  });
}

}  // namespace

PageField PageLayout::Add(uint64_t reference, unsigned base_width, unsigned code_width,
                          size_t count) {
  return {reference, Place(base_width, 1, base_bits_), Place(code_width, count, row_bits_)};
}

PageField PageLayout::Read(ByteCursor& descriptor, size_t count) {
  const uint64_t reference = descriptor.Varint("a field's reference");
  const auto base_width = static_cast<unsigned>(descriptor.VarintUpTo(64, "a base's width"));
  const auto code_width = static_cast<unsigned>(descriptor.VarintUpTo(64, "a code's width"));
  return Add(reference, base_width, code_width, count);
}

std::vector<StoredPart> EncodePages(std::vector<FieldInput> inputs, uint64_t rows, Codec codec,
                                    Buffer& descriptor, Buffer& body) {
  std::vector<FieldPlan> plans;
  uint64_t row_bits = 0;
  std::vector<FieldMap> maps(inputs.size());
  std::vector<Buffer> numbers(inputs.size());
  const auto is_raw = [codec](const FieldInput& input) {
    return codec == Codec::kNone && input.role == FieldRole::kValues;
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    FieldInput& input = inputs[i];
    if (codec == Codec::kAuto && input.role == FieldRole::kValues)
      maps[i] = Map(input, rows, numbers[i]);
    plans.push_back(is_raw(input)
                        ? FieldPlan{.code_width = static_cast<unsigned>(8 * SizeOf(input.dtype))}
                        : PlanWhole(input, rows));
    row_bits += plans.back().code_width * input.count;
  }
  unsigned shift = kLongestPageShift;
  while (shift > 0 && row_bits << shift > 8 * kPageBytes) --shift;
  bool has_bases = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const FieldInput& input = inputs[i];
    if (is_raw(input)) continue;
    const uint64_t page_rows = uint64_t{1} << shift;
    FieldPlan by_page = PlanByPage(input, rows, page_rows, plans[i].reference);
    if (input.is_list() ||
        BitsPerPage(input, by_page, page_rows) < BitsPerPage(input, plans[i], page_rows)) {
      plans[i] = std::move(by_page);
      has_bases = true;
    }
  }
  // Rows of a few bytes get longer pages, or checksums would add over 1%. Pages with bases stay
  // short.
  while (!has_bases && shift < PageLayout::kMaxShift && row_bits << shift < 8 * kShortPageBytes)
    ++shift;
  AppendVarint(shift, descriptor);

  PageLayout layout(shift);
  const uint64_t page_rows = layout.rows_per_page();
  std::vector<StoredPart> parts;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const FieldInput& input = inputs[i];
    FieldPlan& plan = plans[i];
    plan.field = layout.Add(plan.reference, plan.base_width, plan.code_width, input.count);
    const size_t start = descriptor.size();
    if (input.role == FieldRole::kValues) maps[i].AppendTo(descriptor, SizeOf(input.dtype));
    const EncodingSet mapping = SetOf({maps[i].encoding()}) & ~SetOf({EncodingId::kRaw});
    parts.push_back({descriptor.size() - start +
                         CeilDiv(BitsPerPage(input, plan, page_rows) * rows, 8 * page_rows),
                     mapping | SetOf({is_raw(input) ? EncodingId::kRaw : EncodingId::kPacked})});
    for (const uint64_t number :
         {plan.reference, uint64_t{plan.base_width}, uint64_t{plan.code_width}}) {
      AppendVarint(number, descriptor);
    }
  }

  for (uint64_t first = 0; first < rows; first += page_rows) {
    const Range page{first, std::min(rows, first + page_rows)};
    const size_t start = body.size();
    const size_t size = layout.TotalSize(page.size()) - kChecksumSize;
    std::byte* bytes = body.Extend(size);
    std::memset(bytes, 0, size + sizeof(uint64_t));
    for (size_t i = 0; i < inputs.size(); ++i) FillPage(inputs[i], plans[i], layout, page, bytes);
    AppendChecksum(start, layout.PageOf(first), body);
  }
  return parts;
}

}  // namespace headrace
