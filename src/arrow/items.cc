#include "arrow/items.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/text.h"
#include "column/cast.h"
#include "column/json_values.h"
#include "column/types.h"

namespace headrace::arrow {
namespace {

using Kind = Hop::Kind;

// Loads integer number `index`. A negative integer comes out too large for any array.
uint64_t IntegerAt(const std::byte* integers, DType dtype, uint64_t index) {
  return VisitNumber(dtype, [&]<class T>(T) -> uint64_t {
    if constexpr (std::is_integral_v<T>)
      return static_cast<uint64_t>(Load<T>(integers + index * sizeof(T)));
    return 0;
  });
}

uint64_t RunAt(const Hop& hop, const ArrowArray& ends, uint64_t at) {
  const auto runs = std::views::iota(uint32_t{0}, static_cast<uint32_t>(ends.length));
  const auto end_of = [&](uint32_t run) {
    return IntegerAt(BufferOf(ends, 1), hop.dtype, ends.offset + run);
  };
  return static_cast<uint64_t>(std::ranges::upper_bound(runs, at, {}, end_of) - runs.begin());
}

// Returns the text of a string view. A view holds a size, then either up to 12 bytes of text, or
// a 4-byte prefix, a buffer number and an offset. The array's last buffer holds the sizes of the
// text buffers.
ByteSpan Viewed(const ArrowArray& array, const std::byte* view) {
  const auto size = Load<uint32_t>(view);
  if (size <= 12) return {view + 4, size};
  const int64_t buffer = Load<uint32_t>(view + 8);
  const uint64_t offset = Load<uint32_t>(view + 12);
  Check(buffer + 3 < array.n_buffers &&
        offset + size <= IntegerAt(BufferOf(array, array.n_buffers - 1), DType::kInt64, buffer));
  return {BufferOf(array, 2 + buffer) + offset, size};
}

// Returns the decimal digits of an unsigned integer, whose lowest word comes first.
std::string DigitsOf(std::vector<uint32_t> words) {
  std::string digits;
  do {
    uint64_t rest = 0;
    for (size_t i = words.size(); i-- > 0; rest %= 10) {
      rest = rest << 32 | words[i];
      words[i] = static_cast<uint32_t>(rest / 10);
    }
    digits += static_cast<char>('0' + rest);
    while (!words.empty() && words.back() == 0) words.pop_back();
  } while (!words.empty());
  std::ranges::reverse(digits);
  return digits;
}

void AppendStructAsJson(const JsonPlan& plan, const ArrowArray& array, uint64_t at,
                        std::string& out) {
  out += plan.is_pair ? '[' : '{';
  for (size_t i = 0; i < plan.children.size(); ++i) {
    if (i > 0) out += ',';
    if (!plan.is_pair) out.append(plan.children[i].key) += ':';
    AppendAsJson(plan.children[i], ChildOf(array, i), at, out);
  }
  out += plan.is_pair ? ']' : '}';
}

void AppendValueAsJson(const JsonPlan& plan, const ArrowArray& array, uint64_t at,
                       std::string& out) {
  const Hop& hop = plan.hop;
  if (hop.kind == Kind::kBits) {
    out += BitAt(BufferOf(array, 1), at) ? "true" : "false";
  } else if (hop.kind == Kind::kNumbers) {
    AppendJsonNumber(hop.dtype, BufferOf(array, 1) + at * SizeOf(hop.dtype), NonFinite::kWords,
                     out);
  } else if (hop.kind == Kind::kDecimals) {
    out += DecimalAt(hop, array, at);
  } else {
    AppendJsonText(plan.text, TextAt(hop, array, at), out);
  }
}

}  // namespace

const ArrowArray& ArrayBelow(const Hop& hop, const ArrowArray& array) {
  if (hop.kind == Kind::kStruct) return ChildOf(array, hop.number);
  if (hop.kind != Kind::kDictionary) return ChildOf(array, hop.kind == Kind::kRuns ? 1 : 0);
  Check(array.dictionary != nullptr);
  return *array.dictionary;
}

Range RangeBelow(const Hop& hop, const ArrowArray& array, uint64_t at) {
  if (hop.kind == Kind::kList) return Between(hop, array, {at, at + 1});
  if (hop.kind == Kind::kFixedList || hop.kind == Kind::kTensor)
    return {at * hop.number, (at + 1) * hop.number};
  const uint64_t start = hop.kind == Kind::kRuns ? RunAt(hop, ChildOf(array, 0), at)
                                                 : IntegerAt(BufferOf(array, 1), hop.dtype, at);
  const uint64_t size =
      hop.kind == Kind::kListView ? IntegerAt(BufferOf(array, 2), hop.dtype, at) : 1;
  if (size == 0) return {};
  Check(start <= INT64_MAX && size <= INT64_MAX);
  return {start, start + size};
}

Range Between(const Hop& hop, const ArrowArray& array, Range items) {
  const std::byte* offsets = BufferOf(array, 1);
  const Range range{IntegerAt(offsets, hop.dtype, items.begin),
                    IntegerAt(offsets, hop.dtype, items.end)};
  Check(range.begin <= range.end && range.end <= INT64_MAX &&
        range.end <= IntegerAt(offsets, hop.dtype, array.offset + array.length));
  return range;
}

std::string_view TextAt(const Hop& hop, const ArrowArray& array, uint64_t at) {
  if (hop.kind == Kind::kFixedText)
    return AsText({BufferOf(array, 1) + at * hop.number, hop.number});
  if (hop.kind == Kind::kTextView) return AsText(Viewed(array, BufferOf(array, 1) + at * 16));
  const Range text = Between(hop, array, {at, at + 1});
  return AsText({BufferOf(array, 2) + text.begin, text.size()});
}

std::string DecimalAt(const Hop& hop, const ArrowArray& array, uint64_t at) {
  std::vector<uint32_t> words(hop.number / sizeof(uint32_t));
  std::memcpy(words.data(), BufferOf(array, 1) + at * hop.number, hop.number);
  const bool is_negative = words.back() >> 31 != 0;
  if (is_negative) {
    bool carries = true;
    for (uint32_t& word : words) {
      word = ~word + (carries ? 1 : 0);
      carries = carries && word == 0;
    }
  }
  std::string text = DigitsOf(std::move(words));
  if (hop.scale < 0) text += fmt::format("e{}", -hop.scale);
  if (hop.scale > 0) {
    text = fmt::format("{:0>{}}", text, hop.scale + 1);
    text.insert(text.size() - hop.scale, 1, '.');
  }
  return is_negative ? '-' + text : text;
}

void AppendAsJson(const JsonPlan& plan, const ArrowArray& array, uint64_t index, std::string& out) {
  Check(index < static_cast<uint64_t>(array.length));
  const Hop& hop = plan.hop;
  const uint64_t at = index + static_cast<uint64_t>(array.offset);
  const std::byte* bits = hop.kind != Kind::kNulls ? ValidityOf(hop, array) : nullptr;
  if (hop.kind == Kind::kNulls || (bits != nullptr && !BitAt(bits, at))) {
    out += "null";
    return;
  }
  if (hop.kind == Kind::kStruct) return AppendStructAsJson(plan, array, at, out);
  if (plan.children.empty()) return AppendValueAsJson(plan, array, at, out);

  const bool is_list = hop.kind >= Kind::kList;
  const Range items = RangeBelow(hop, array, at);
  if (is_list) out += '[';
  for (uint64_t item = items.begin; item < items.end; ++item) {
    if (item > items.begin) out += ',';
    AppendAsJson(plan.children[0], ArrayBelow(hop, array), item, out);
  }
  if (is_list) out += ']';
}

}  // namespace headrace::arrow
