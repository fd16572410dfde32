#include "column/interleave.h"

#include "column/builder.h"

namespace headrace {
namespace {

// Appends the ends of the lists `items` at `level`, and returns the range of what they contain.
Range AppendLevel(const Column& from, size_t level, Range items, Buffer& out) {
  const std::span<const int64_t> offsets = from.Offsets(level);
  const int64_t shift = out.As<int64_t>().back() - offsets[items.begin];
  int64_t* ends = out.Extend<int64_t>(items.size());
  for (uint64_t i = items.begin; i < items.end; ++i) *ends++ = offsets[i + 1] + shift;
  return ItemsBelow(from, level, items);
}

}  // namespace

Range AppendOffsets(const Column& from, Range items, Column& out) {
  for (size_t level = 0; level < out.offsets.size(); ++level)
    items = AppendLevel(from, level, items, out.offsets[level]);
  return items;
}

void AppendItems(const Column& from, size_t dim, Range items, Column& out) {
  for (const size_t levels = from.offsets.size(); dim < levels; ++dim)
    items = AppendLevel(from, dim, items, out.offsets[out.offsets.size() - (levels - dim)]);
  const Range values = ValuesBelow(from, dim, items);
  const size_t size = SizeOf(from.type.dtype);
  out.values.Append(from.values.bytes().subspan(values.begin * size, values.size() * size));
}

void AppendRows(const Column& from, Range rows, Column& out) {
  out.rows += rows.size();
  if (out.type.nullable)
    out.validity.Append(from.validity.bytes().subspan(rows.begin, rows.size()));
  AppendItems(from, 0, rows, out);
}

void Interleave(std::span<const Batch> batches, std::span<const Pick> picks,
                std::span<const std::shared_ptr<Column>> out) {
  for (size_t field = 0; field < out.size(); ++field) {
    Column& column = *out[field];
    const auto source = [&](const Pick& pick) -> const Column& {
      return *batches[pick.batch].columns[field];
    };
    const Layout layout(column.type);
    column.rows += picks.size();
    if (column.type.nullable) {
      std::byte* valid = column.validity.Extend(picks.size());
      for (const Pick& pick : picks) *valid++ = source(pick).validity.data()[pick.row];
    }
    if (layout.levels == 0 && layout.width == 1 && layout.value_size > 0) {
      VisitUnsigned(layout.value_size, [&]<class T>(T) {
        T* values = column.values.Extend<T>(picks.size());
        for (const Pick& pick : picks) *values++ = source(pick).template Values<T>()[pick.row];
      });
      continue;
    }
    const size_t item_size = layout.width * layout.value_size;
    for (const Pick& pick : picks) {
      const Column& from = source(pick);
      const Range items = AppendOffsets(from, {pick.row, pick.row + 1}, column);
      column.values.Append(
          from.values.bytes().subspan(items.begin * item_size, items.size() * item_size));
    }
  }
}

}  // namespace headrace
