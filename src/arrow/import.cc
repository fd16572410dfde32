#include "arrow/import.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "arrow/items.h"
#include "base/text.h"
#include "base/threads.h"
#include "column/builder.h"

namespace headrace::arrow {
namespace {

using Kind = Hop::Kind;

bool IsList(const Hop& hop) { return hop.kind >= Kind::kList && hop.kind < Kind::kNulls; }

// A range of items of one Arrow array. Each level of a column has offsets of its own, so a run of
// items can be appended level by level.
struct Items {
  [[nodiscard]] Items Below(Range own) const {
    return {hop + 1, &ArrayBelow(*hop, *array), own, dim + (IsList(*hop) ? 1 : 0)};
  }
  [[nodiscard]] auto indices() const { return std::views::iota(range.begin, range.end); }

  const Hop* hop;
  const ArrowArray* array;
  Range range;
  size_t dim;
};

class Importer {
 public:
  explicit Importer(Column& column) : builder_(column) {}

  void Append(Items items) {
    const ArrowArray& array = *items.array;
    Check(items.range.begin <= items.range.end &&
          items.range.end <= static_cast<uint64_t>(array.length));
    if (items.range.size() == 0) return;
    if (items.hop->kind == Kind::kJson) return AppendJson(items);
    if (items.hop->kind == Kind::kNulls) {
      if (!in_row_) AppendNulls(items.range.size());
      return;
    }
    const uint64_t end = items.range.end + static_cast<uint64_t>(array.offset);
    const std::byte* bits = ValidityOf(*items.hop, array);
    for (uint64_t at = end - items.range.size(); at < end; at = items.range.end) {
      const bool is_valid = bits == nullptr || BitAt(bits, at);
      items.range = {at, bits == nullptr ? end : at + 1};
      while (items.range.end < end && BitAt(bits, items.range.end) == is_valid) ++items.range.end;
      is_valid ? AppendValid(items) : AppendNulls(items.range.size());
    }
  }

  void AppendNulls(uint64_t count) {
    if (in_row_) throw NullItemError();
    for (; count > 0; --count) builder_.AppendMissing();
  }

 private:
  void AppendJson(const Items& items) {
    std::string text;
    for (const uint64_t i : items.indices()) {
      text.clear();
      AppendAsJson(*items.hop->json, *items.array, i, text);
      if (!in_row_ && text == "null") {
        builder_.AppendMissing();
        continue;
      }
      if (!in_row_) builder_.BeginRow();
      builder_.AppendString(text);
    }
  }

  // Appends items that are not null. Here and in the methods below, `items.range` includes the
  // array's offset, and so counts from the start of the buffers.
  void AppendValid(const Items& items) {
    const Hop& hop = *items.hop;
    if (hop.kind == Kind::kStruct) return Append(items.Below(items.range));
    if (hop.kind == Kind::kDictionary || hop.kind == Kind::kRuns) {
      for (const uint64_t i : items.indices())
        Append(items.Below(RangeBelow(hop, *items.array, i)));
      return;
    }
    const bool was_in_row = std::exchange(in_row_, true);
    for (uint64_t i = 0; !was_in_row && i < items.range.size(); ++i) builder_.BeginRow();
    IsList(hop) ? AppendLists(items) : AppendValues(items);
    in_row_ = was_in_row;
  }

  void AppendLists(const Items& items) {
    const auto& [hop, array, range, dim] = items;
    Range all;
    for (const uint64_t i : items.indices()) {
      const Range own = RangeBelow(*hop, *array, i);
      hop->kind == Kind::kTensor ? builder_.AppendFlat(dim, own.size())
                                 : builder_.AppendList(dim, own.size());
      if (hop->kind == Kind::kListView) Append(items.Below(own));
      all = {i == range.begin ? own.begin : all.begin, own.end};
    }
    if (hop->kind != Kind::kListView) Append(items.Below(all));
  }

  void AppendValues(const Items& items) {
    const Hop& hop = *items.hop;
    const std::byte* data = BufferOf(*items.array, 1);
    if (hop.kind == Kind::kNumbers) {
      return builder_.AppendNumbers(
          {hop.dtype, data + items.range.begin * SizeOf(hop.dtype), items.range.size()});
    }
    for (const uint64_t i : items.indices()) {
      if (hop.kind == Kind::kBits) {
        *builder_.ExtendValues<bool>(1) = BitAt(data, i);
      } else if (hop.kind == Kind::kWholeDecimals) {
        *builder_.ExtendValues<int64_t>(1) = Narrowed({data + i * hop.number, hop.number});
      } else if (hop.kind == Kind::kDecimals) {
        AppendDecimal(DecimalAt(hop, *items.array, i), hop.dtype);
      } else {
        builder_.AppendString(TextAt(hop, *items.array, i));
      }
    }
  }

  void AppendDecimal(const std::string& text, DType dtype) {
    if (IsText(dtype)) return builder_.AppendString(text);
    double value = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc())
      throw DataError("no float holds this decimal; cast the column to a string");
    value = RoundTo(dtype, value);
    builder_.AppendNumbers({DType::kFloat64, reinterpret_cast<const std::byte*>(&value), 1});
  }

  static int64_t Narrowed(ByteSpan wide) {
    const auto value = Load<int64_t>(wide.data());
    const std::byte sign = value < 0 ? std::byte{0xff} : std::byte{0};
    if (std::ranges::any_of(wide.subspan(sizeof(value)), [&](std::byte b) { return b != sign; }))
      throw DataError("int64 cannot hold this decimal; cast the column to a string");
    return value;
  }

  ColumnBuilder builder_;
  bool in_row_ = false;  // whether the items at hand are parts of rows, and not rows
};

// Where the counts of nulls show any, on the way to a column's values.
struct Nulls {
  bool among_rows = false;
  bool in_lists = false;
  bool are_all_values = false;
};

Nulls FindNulls(const ColumnPlan& plan, const ArrowArray& outermost) {
  Nulls nulls;
  bool is_in_list = false;
  const ArrowArray* array = &outermost;
  for (const Hop& hop : plan.hops) {
    // Within a list, JSON and the null type can hold a null. Arrow does not count the nulls that
    // come from a dictionary or from runs.
    const bool holds_nulls = hop.kind == Kind::kJson || hop.kind == Kind::kNulls;
    const bool has_nulls =
        array->null_count != 0 ||
        (hop.json && hop.json->hop.kind < Kind::kList && hop.json->hop.kind != Kind::kStruct);
    if (!is_in_list) nulls.among_rows |= has_nulls;
    if (is_in_list && !holds_nulls) nulls.in_lists |= has_nulls;
    is_in_list |= IsList(hop);
    nulls.are_all_values = !holds_nulls && array->length > 0 && array->null_count == array->length;
    if (hop.kind < Kind::kNulls) array = &ArrayBelow(hop, *array);
  }
  return nulls;
}

bool LacksAllPaths(const ColumnPlan& plan, const ArrowArray& array) {
  return plan.is_media_path && FindNulls(plan, array).are_all_values;
}

}  // namespace

void AppendRows(const ColumnPlan& plan, const ArrowArray& array, Range rows, Column& column) {
  const auto append = [&](Range range) {
    if (LacksAllPaths(plan, array)) return Importer(column).AppendNulls(range.size());
    try {
      Importer(column).Append({plan.hops.data(), &array, range, 0});
    } catch (const NullItemError&) {
      if (!plan.fallback.empty()) throw NeedsJson(plan.fallback);
      throw;
    }
  };
  try {
    append(rows);
  } catch (const DataError&) {
    // Append the rows again one at a time, to find which one is at fault.
    for (uint64_t row = rows.begin; row < rows.end; ++row) try {
        column.Clear();
        append({row, row + 1});
      } catch (const DataError& error) {
        throw DataError({.record = row},
                        fmt::format("column {}: {}", Quoted(plan.field.name), error.problem()));
      }
    throw;
  }
}

void CheckFlattens(const ColumnPlan& plan, const ArrowArray& array) {
  if (plan.fallback.empty() || !FindNulls(plan, array).in_lists) return;
  Column column(plan.field.type);
  for (uint64_t row = 0; row < static_cast<uint64_t>(array.length); ++row) {
    CheckInterrupt();
    column.Clear();
    AppendRows(plan, array, {row, row + 1}, column);
  }
}

bool MayLackRows(const ColumnPlan& plan, const ArrowArray& array) {
  return FindNulls(plan, array).among_rows || LacksAllPaths(plan, array);
}

std::optional<Numbers> NumbersOfRow(const ColumnPlan& plan, const ArrowArray& array, uint64_t row) {
  const ArrowArray* items = &array;
  Range range{row, row + 1};
  for (const Hop& hop : std::span(plan.hops).first(plan.hops.size() - 1)) {
    const uint64_t at = range.begin + static_cast<uint64_t>(items->offset);
    const std::byte* bits = ValidityOf(hop, *items);
    if (bits != nullptr && !BitAt(bits, at)) return std::nullopt;
    range = IsList(hop) ? RangeBelow(hop, *items, at) : Range{at, at + 1};
    items = &ArrayBelow(hop, *items);
    Check(range.end <= static_cast<uint64_t>(items->length));
  }
  if (items->null_count != 0) return std::nullopt;
  const DType dtype = plan.hops.back().dtype;
  return Numbers{dtype, BufferOf(*items, 1) + (items->offset + range.begin) * SizeOf(dtype),
                 range.size()};
}

}  // namespace headrace::arrow
