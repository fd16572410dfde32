#include "column/interleave.h"

#include "column/builder.h"

namespace headrace {

Range AppendOffsets(const Column& from, Range items, Column& out) {
  for (size_t level = 0; level < out.offsets.size(); ++level) {
    const std::span<const int64_t> offsets = from.Offsets(level);
    const int64_t shift = out.Offsets(level).back() - offsets[items.begin];
    int64_t* ends = out.offsets[level].Extend<int64_t>(items.size());
    for (uint64_t i = items.begin; i < items.end; ++i) *ends++ = offsets[i + 1] + shift;
    items = ItemsBelow(from, level, items);
  }
  return items;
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
