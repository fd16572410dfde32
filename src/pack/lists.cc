// Reading parts of rows: where each row's list lies, and the items of a range of it.
#include <algorithm>

#include "column/cast.h"
#include "pack/reader.h"

namespace headrace {
namespace {

// Whether a row has the same lengths in both shapes.
bool KeepsLengths(std::span<const int64_t> stored, std::span<const int64_t> wanted) {
  return std::ranges::equal(
      stored, wanted, [](int64_t own, int64_t other) { return other == own || other == kRagged; });
}

// Whether the items of the column's lists can be read as those of `wanted`.
bool HasItemsOf(const StoredColumn& stored, const Feature& wanted) {
  const Feature& type = stored.type;
  const bool needs_only_cast =
      IsNumber(type.dtype) && IsNumber(wanted.dtype) && stored.inner_offsets.empty();
  return stored.array && !type.shape.empty() && (type.dtype == wanted.dtype || needs_only_cast) &&
         std::ranges::equal(std::span(type.shape).subspan(1), std::span(wanted.shape).subspan(1));
}

}  // namespace

bool PackCursor::FindLists(size_t field, std::span<const uint64_t> rows, std::vector<List>& lists) {
  const Feature& wanted = packs_.schema_[field].type;
  if (wanted.shape.empty()) return false;
  lists.clear();
  const ReadPlan fetched = FetchRows(rows, Depth::kPages);
  const StoredColumn* known = nullptr;  // the column of the last row that was present
  for (size_t first = 0; first < rows.size(); first += kBlockRows) {
    FindRows(rows.subspan(first, std::min(rows.size() - first, kBlockRows)));
    for (const Row& row : block_) {
      const StoredColumn& stored = *row.group->columns[field];
      if (stored.type.nullable && (fields_.Get(row.at, stored.validity) & 1) == 0) {
        if (!wanted.nullable || wanted.default_value) return false;
        lists.push_back({&stored, {}});
        continue;
      }
      if (std::exchange(known, &stored) != &stored &&
          !KeepsLengths(stored.type.shape, wanted.shape))
        return false;
      const Range items = ItemsOf(row, stored);
      if (items.begin > items.end) return false;
      lists.push_back({&stored, items});
    }
  }
  return true;
}

bool PackCursor::ReadLists(size_t field, std::span<const uint64_t> rows,
                           std::span<const List> lists, Column& out) {
  const Feature& wanted = packs_.schema_[field].type;
  const StoredColumn* known = nullptr;
  for (const List& list : lists) {
    if (std::exchange(known, list.column) != list.column && !HasItemsOf(*list.column, wanted))
      return false;
  }
  const ReadPlan fetched = FetchLists(rows, lists);
  for (auto list = lists.begin(); list != lists.end();) {
    const DType stored = list->column->type.dtype;
    gather_.Clear();
    for (; list != lists.end() && list->column->type.dtype == stored; ++list)
      ReadArrays(*list, 1, out);
    if (stored == wanted.dtype) {
      gather_.Finish(scratch_, out.values);
      continue;
    }
    uncast_.Clear();
    gather_.Finish(scratch_, uncast_);
    if (!TryAppendCast({stored, uncast_.data(), uncast_.size() / SizeOf(stored)}, wanted.dtype,
                       out.values))
      return false;
  }
  return true;
}

}  // namespace headrace
