// Fetching rows ahead from an object store or a disk. Each round of requests tells where the next
// one's bytes lie: row groups, pages, and then for each level of lists the directories and the
// chunks.
#include <set>

#include "pack/reader.h"

namespace headrace {
namespace {

// The first read of a row group: enough for a descriptor with some hundreds of columns.
constexpr uint64_t kGroupHead = 8 << 10;
// For more shared lists than this, their whole array is fetched, and their starts are not decoded.
constexpr uint64_t kMostSharedLists = 1 << 16;

// Adds to `plan` what every row of the column needs: its dictionaries and an aligned array's ends.
void PlanTables(const StoredColumn& column, ReadPlan& plan) {
  if (const ChunkedArray* entries = column.values.map.array()) entries->PlanAll(plan);
  if (column.strings) column.strings->PlanAll(plan);
  if (column.array && column.array->dictionary()) column.array->dictionary()->PlanAll(plan);
  if (column.array && column.array->header().has_ends()) column.array->PlanDirectory({0, 1}, plan);
}

void AddJoining(PackCursor::List list, std::vector<PackCursor::List>& lists) {
  if (list.items.begin >= list.items.end) return;
  if (!lists.empty() && lists.back().column == list.column &&
      lists.back().items.end == list.items.begin) {
    lists.back().items.end = list.items.end;
  } else {
    lists.push_back(list);
  }
}

}  // namespace

ReadPlan PackCursor::FetchRows(std::span<const uint64_t> rows, Depth depth) {
  ReadPlan plan = ReadPlan::For(rows);
  if (!packs_.is_remote_ && !plan.covers_disks()) return plan;
  FetchPages(rows, plan);
  const auto is_paged = [](const Field& field) {
    return PlacementOf(Layout(field.type)) == Placement::kPage;
  };
  if (depth == Depth::kPages || std::ranges::all_of(packs_.schema_, is_paged)) return plan;
  std::vector<std::vector<List>> by_field(packs_.schema_.size());
  for (size_t first = 0; first < rows.size(); first += kBlockRows) {
    FindRows(rows.subspan(first, std::min(rows.size() - first, kBlockRows)));
    for (size_t field = 0; field < by_field.size(); ++field) {
      for (const Row& row : block_) {
        const StoredColumn& stored = *row.group->columns[field];
        if (stored.array) AddJoining({&stored, ItemsOf(row, stored)}, by_field[field]);
      }
    }
  }
  std::vector<List> lists;
  for (const std::vector<List>& own : by_field) lists.insert(lists.end(), own.begin(), own.end());
  FetchArrays(std::move(lists), depth, plan);
  return plan;
}

void PackCursor::FetchPages(std::span<const uint64_t> rows, ReadPlan& plan) {
  std::set<size_t> new_groups;
  for (const uint64_t row : rows) {
    const size_t index = packs_.rows_.Find(row);
    const PackSet::Slot& slot = packs_.slots_[index];
    if (slot.loaded == nullptr && new_groups.insert(index).second)
      plan.Add(*slot.file->source, {slot.listed->offset, slot.listed->offset + kGroupHead});
  }
  plan.Fetch();
  for (const size_t index : new_groups) {
    for (const StoredColumn* column : packs_.GroupAt(index).columns) PlanTables(*column, plan);
  }
  for (const uint64_t row : rows) {
    const size_t index = packs_.rows_.Find(row);
    const RowGroup& group = packs_.GroupAt(index).stored;
    plan.Add(*packs_.slots_[index].file->source,
             group.PlaceOfPage(group.layout().PageOf(row - packs_.rows_[index].begin)));
  }
  plan.Fetch();
}

void PackCursor::FetchArrays(std::vector<List> lists, Depth depth, ReadPlan& plan) {
  for (size_t level = 0; !lists.empty(); ++level) {
    const auto is_last = [&](const List& list) {
      return level == list.column->inner_offsets.size();
    };
    // Measuring reads the ranks of strings, but no other values.
    std::erase_if(lists, [&](const List& list) {
      return depth == Depth::kOffsets && is_last(list) && !list.column->strings;
    });
    const auto needs_starts = [&](const StoredColumn& column) {
      return depth == Depth::kValues && column.starts && level + 1 == column.inner_offsets.size();
    };
    std::vector<std::pair<const ChunkedArray*, Range>> parts;
    for (const List& list : lists) {
      const auto& [column, items] = list;
      if (is_last(list)) {
        parts.emplace_back(&*column->array, column->items.ValuesOf(items));
        continue;
      }
      parts.emplace_back(&column->inner_offsets[level], Range{items.begin, items.end + 1});
      if (needs_starts(*column)) parts.emplace_back(&*column->starts, items);
    }
    for (const auto& [array, values] : parts) array->PlanDirectory(values, plan);
    plan.Fetch();
    for (const auto& [array, values] : parts) array->PlanChunks(values, scratch_, plan);
    plan.Fetch();
    std::erase_if(lists, is_last);
    for (const auto& [column, items] : std::exchange(lists, {})) {
      const ChunkedArray& offsets = column->inner_offsets[level];
      if (!needs_starts(*column)) {
        AddJoining({column, ItemsBelow(offsets, items)}, lists);
      } else if (items.size() > kMostSharedLists) {
        AddJoining({column, {0, column->array->size() / column->items.width}}, lists);
      } else {
        for (const List shared : FindShared(*column, items, ReadOffsets(offsets, items)))
          AddJoining(shared, lists);
      }
    }
  }
}

ReadPlan PackCursor::FetchLists(std::span<const uint64_t> rows, std::span<const List> lists) {
  ReadPlan plan = ReadPlan::For(rows);
  if (!packs_.is_remote_ && !plan.covers_disks()) return plan;
  std::vector<List> joined;
  for (const List& list : lists) AddJoining(list, joined);
  FetchArrays(std::move(joined), Depth::kValues, plan);
  return plan;
}

}  // namespace headrace
