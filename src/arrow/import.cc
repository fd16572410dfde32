#include "arrow/import.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "column/builder.h"
#include "headrace/error.h"

namespace headrace::arrow {
namespace {

using Kind = Hop::Kind;

// Throws DataError unless `holds`. Arrow's C interface gives the number of items and of buffers,
// but no buffer's size. We check what it gives, and must trust the producer for the rest.
void Check(bool holds) {
  if (!holds) [[unlikely]]
    throw DataError("the Arrow array is malformed: its offsets or buffers do not fit its type");
}

const std::byte* BufferOf(const ArrowArray& array, int64_t number) {
  Check(number < array.n_buffers);
  return static_cast<const std::byte*>(array.buffers[number]);
}

const ArrowArray& ChildOf(const ArrowArray& array, uint64_t number) {
  Check(static_cast<int64_t>(number) < array.n_children);
  return *array.children[number];
}

bool BitAt(const std::byte* bits, uint64_t index) {
  return (static_cast<unsigned>(bits[index / 8]) >> index % 8 & 1) != 0;
}

// Loads integer number `index`. A negative integer comes out too large for any array.
uint64_t IntegerAt(const std::byte* integers, DType dtype, uint64_t index) {
  return VisitNumber(dtype, [&]<class T>(T) -> uint64_t {
    if constexpr (std::is_integral_v<T>)
      return static_cast<uint64_t>(Load<T>(integers + index * sizeof(T)));
    return 0;
  });
}

// A range of items of one Arrow array. Each level of a column has offsets of its own, so a run of
// items can be appended level by level.
struct Items {
  [[nodiscard]] Items Below(const ArrowArray& child, Range own, size_t more_dims = 0) const {
    return {hop + 1, &child, own, dim + more_dims};
  }
  [[nodiscard]] auto indices() const { return std::views::iota(range.begin, range.end); }

  const Hop* hop;
  const ArrowArray* array;
  Range range;
  size_t dim;
};

class Importer {
 public:
  explicit Importer(Column& column) : column_(column), builder_(column) {}

  void Append(Items items) {
    const ArrowArray& array = *items.array;
    Check(items.range.begin <= items.range.end &&
          items.range.end <= static_cast<uint64_t>(array.length));
    if (items.range.size() == 0) return;
    if (items.hop->kind == Kind::kNulls) {
      if (!in_row_) AppendNulls(items.range.size());
      return;
    }
    const uint64_t end = items.range.end + static_cast<uint64_t>(array.offset);
    const bool has_nulls = array.null_count != 0 && items.hop->kind != Kind::kRuns;
    const std::byte* bits = has_nulls ? BufferOf(array, 0) : nullptr;
    for (uint64_t at = end - items.range.size(); at < end; at = items.range.end) {
      const bool is_valid = bits == nullptr || BitAt(bits, at);
      items.range = {at, bits == nullptr ? end : at + 1};
      while (items.range.end < end && BitAt(bits, items.range.end) == is_valid) ++items.range.end;
      is_valid ? AppendValid(items) : AppendNulls(items.range.size());
    }
  }

 private:
  void AppendNulls(uint64_t count) {
    if (in_row_) ThrowNullItem();
    for (; count > 0; --count) builder_.AppendMissing();
  }

  // Appends items that are not null. Here and in the methods below, `items.range` includes the
  // array's offset, and so counts from the start of the buffers.
  void AppendValid(const Items& items) {
    const Hop& hop = *items.hop;
    if (hop.kind == Kind::kStruct)
      return Append(items.Below(ChildOf(*items.array, hop.number), items.range));
    if (hop.kind == Kind::kDictionary || hop.kind == Kind::kRuns) {
      for (const uint64_t i : items.indices()) Append(Decoded(items, i));
      return;
    }
    const bool was_in_row = std::exchange(in_row_, true);
    if (!was_in_row) {
      column_.rows += items.range.size();
      std::memset(column_.validity.Extend(items.range.size()), 1, items.range.size());
    }
    hop.kind < Kind::kNulls ? AppendLists(items) : AppendValues(items);
    in_row_ = was_in_row;
  }

  static Items Decoded(const Items& items, uint64_t index) {
    const ArrowArray& array = *items.array;
    const DType dtype = items.hop->dtype;
    if (items.hop->kind == Kind::kDictionary) {
      Check(array.dictionary != nullptr);
      const uint64_t entry = IntegerAt(BufferOf(array, 1), dtype, index);
      return items.Below(*array.dictionary, {entry, entry + 1});
    }
    const ArrowArray& ends = ChildOf(array, 0);
    const auto runs = std::views::iota(uint32_t{0}, static_cast<uint32_t>(ends.length));
    const auto run = static_cast<uint64_t>(
        std::ranges::upper_bound(
            runs, index, {},
            [&](uint32_t i) { return IntegerAt(BufferOf(ends, 1), dtype, ends.offset + i); }) -
        runs.begin());
    return items.Below(ChildOf(array, 1), {run, run + 1});
  }

  // Returns the range of child items, or of characters, that the lists or strings from `first` to
  // `end` cover.
  static Range Between(const Items& items, uint64_t first, uint64_t end) {
    const std::byte* offsets = BufferOf(*items.array, 1);
    const DType dtype = items.hop->dtype;
    const Range range{IntegerAt(offsets, dtype, first), IntegerAt(offsets, dtype, end)};
    Check(range.begin <= range.end && range.end <= INT64_MAX);
    return range;
  }

  void AppendLists(const Items& items) {
    const auto& [hop, array, range, dim] = items;
    const ArrowArray& child = ChildOf(*array, 0);
    for (const uint64_t i : items.indices()) {
      if (hop->kind == Kind::kList) {
        builder_.AppendList(dim, Between(items, i, i + 1).size());
      } else if (hop->kind == Kind::kFixedList) {
        builder_.AppendList(dim, hop->number);
      } else if (hop->kind == Kind::kTensor) {
        builder_.AppendFlat(dim, hop->number);
      } else {
        const uint64_t start = IntegerAt(BufferOf(*array, 1), hop->dtype, i);
        const uint64_t size = IntegerAt(BufferOf(*array, 2), hop->dtype, i);
        builder_.AppendList(dim, size);
        if (size > 0) Append(items.Below(child, {start, start + size}, 1));
      }
    }
    if (hop->kind == Kind::kListView) return;
    Append(items.Below(child,
                       hop->kind == Kind::kList
                           ? Between(items, range.begin, range.end)
                           : Range{range.begin * hop->number, range.end * hop->number},
                       1));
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
      } else if (hop.kind == Kind::kFixedText) {
        builder_.AppendString(AsText({data + i * hop.number, hop.number}));
      } else if (hop.kind == Kind::kTextView) {
        builder_.AppendString(AsText(Viewed(*items.array, data + i * 16)));
      } else {
        const Range text = Between(items, i, i + 1);
        builder_.AppendString(AsText({BufferOf(*items.array, 2) + text.begin, text.size()}));
      }
    }
  }

  static int64_t Narrowed(ByteSpan wide) {
    const auto value = Load<int64_t>(wide.data());
    const std::byte sign = value < 0 ? std::byte{0xff} : std::byte{0};
    if (std::ranges::any_of(wide.subspan(sizeof(value)), [&](std::byte b) { return b != sign; }))
      throw DataError("int64 cannot hold this decimal; cast the column to a float, or to a string");
    return value;
  }

  // Returns the text of a string view. A view holds a size, then either up to 12 bytes of text, or
  // a 4-byte prefix, a buffer number and an offset. The array's last buffer holds the sizes of the
  // text buffers.
  static ByteSpan Viewed(const ArrowArray& array, const std::byte* view) {
    const auto size = Load<uint32_t>(view);
    if (size <= 12) return {view + 4, size};
    const int64_t buffer = Load<uint32_t>(view + 8);
    const uint64_t offset = Load<uint32_t>(view + 12);
    Check(buffer + 3 < array.n_buffers &&
          offset + size <= IntegerAt(BufferOf(array, array.n_buffers - 1), DType::kInt64, buffer));
    return {BufferOf(array, 2 + buffer) + offset, size};
  }

  Column& column_;
  ColumnBuilder builder_;
  bool in_row_ = false;  // whether the items at hand are parts of rows, and not rows
};

}  // namespace

void AppendRows(const ColumnPlan& plan, const ArrowArray& array, Range rows, Column& column) {
  const auto append = [&](Range range) {
    Importer(column).Append({plan.hops.data(), &array, range, 0});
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

}  // namespace headrace::arrow
