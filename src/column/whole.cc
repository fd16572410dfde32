#include "column/whole.h"

#include <algorithm>

#include "column/types.h"
#include "headrace/error.h"

namespace headrace {

bool IsWhole(const Column& column) {
  if (column.validity.size() != (column.type.nullable ? column.rows : 0) ||
      std::ranges::any_of(column.validity.As<uint8_t>(), [](uint8_t flag) { return flag > 1; })) {
    return false;
  }
  uint64_t items = column.rows;
  for (const Buffer& level : column.offsets) {
    const std::span<const int64_t> offsets = level.As<int64_t>();
    if (offsets.empty() || offsets.size() - 1 != items || offsets.size_bytes() != level.size() ||
        offsets[0] != 0 || !std::ranges::is_sorted(offsets)) {
      return false;
    }
    items = static_cast<uint64_t>(offsets.back());
  }
  const Layout layout(column.type);
  uint64_t size = 0;
  return !__builtin_mul_overflow(items, layout.width * layout.value_size, &size) &&
         size == column.values.size();
}

void CheckNotOverwritten(const Column& column) {
  if (!IsWhole(column)) ThrowOverwritten();
}

void ThrowOverwritten() { throw UsageError("the column's offsets were overwritten"); }

}  // namespace headrace
