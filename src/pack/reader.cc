#include "pack/reader.h"

#include <algorithm>

#include "base/expansion.h"
#include "base/text.h"
#include "base/threads.h"
#include "column/builder.h"

namespace headrace {
namespace {

void AppendLength(uint64_t length, Buffer& offsets) {
  offsets.AppendValue(offsets.As<uint64_t>().back() + length);
}

// Throws DataError if `rows` rows would decode to implausibly many bytes. Neighbouring rows are
// read together, so they share the cap on what one row may expand to.
void CheckDecodedSize(uint64_t size, size_t rows, const ChunkedArray& array) {
  if (size <= array.header().chunks_size) return;  // the common case needs no division
  try {
    CheckExpansion(size / rows, array.header().body_size(), "a row");
  } catch (const DataError& error) {
    throw error.Within({array.name(), array.directory_start()});
  }
}

// A page may hold anything for a missing row. With a constant width the loop is vectorized.
template <class T>
[[gnu::always_inline]] inline void ZeroMissing(std::span<const uint8_t> valid, size_t width,
                                               T* __restrict values) {
  for (size_t row = 0; row < valid.size(); ++row) {
    for (size_t i = 0; i < width; ++i) values[row * width + i] &= static_cast<T>(T{0} - valid[row]);
  }
}

void AppendString(ByteSpan characters, Column& out) {
  out.values.Append(characters);
  AppendLength(characters.size(), out.offsets.back());
}

}  // namespace

PackSet::PackSet(std::vector<PackFile> files, Schema schema)
    : files_(std::move(files)), schema_(std::move(schema)) {
  absent_.type = {DType::kNull, {}, true};
  for (size_t i = 0; i < schema_.size(); ++i) positions_[schema_[i].name] = i;
  for (const PackFile& file : files_) {
    for (const PackFooter::Group& group : file.footer.groups) rows_.Add(group.rows);
    is_remote_ = is_remote_ || IsRemote(*file.source);
  }
  slots_ = std::vector<Slot>(rows_.parts());
  auto slot = slots_.begin();
  for (const PackFile& file : files_) {
    uint64_t row = 0;
    for (const PackFooter::Group& group : file.footer.groups) {
      slot->file = &file;
      slot->listed = &group;
      slot->first_row_in_file = row;
      row += group.rows;
      ++slot;
    }
  }
}

PackSet::~PackSet() {
  for (const Slot& slot : slots_) delete slot.loaded.load();
}

// Takes no lock, so that a fork cannot leave one held. If two threads race, the first one wins.
const PackSet::Group& PackSet::LoadGroup(size_t index) const {
  const Slot& slot = slots_[index];
  auto group = std::make_unique<Group>(Group{RowGroup(*slot.file->source, *slot.listed)});
  group->columns.assign(schema_.size(), &absent_);
  for (const StoredColumn& column : group->stored.columns()) {
    const auto position = positions_.find(column.name);
    if (position != positions_.end()) group->columns[position->second] = &column;
  }
  for (size_t i = 0; i < schema_.size(); ++i) {
    group->is_exact = group->is_exact && IsExact(group->columns[i]->type, schema_[i].type);
  }
  const Group* winner = nullptr;
  return slot.loaded.compare_exchange_strong(winner, group.get()) ? *group.release() : *winner;
}

Location PackSet::Locate(uint64_t row) const {
  const size_t index = rows_.Find(row);
  const Slot& slot = slots_[index];
  return {slot.file->source->name(), {}, slot.first_row_in_file + row - rows_[index].begin};
}

PackCursor::PackCursor(const PackSet& packs) : packs_(packs), pages_(kBlockRows) {}

void PackCursor::FindRows(std::span<const uint64_t> rows) {
  block_.resize(rows.size());
  block_is_exact_ = true;
  // Prefetch every row first, so that the cache misses overlap, and only then verify the pages.
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t index = packs_.rows_.Find(rows[i]);
    const PackSet::Group& group = packs_.GroupAt(index);
    const uint64_t number = rows[i] - packs_.rows_[index].begin;
    const PageLayout& layout = group.stored.layout();
    const uint64_t page = layout.PageOf(number);
    const std::byte* bytes = nullptr;
    if (group.stored.in_memory()) {
      bytes = group.stored.PageInPlace(page);
    } else if (i > 0 && block_[i - 1].group == &group &&
               layout.PageOf(block_[i - 1].at.number) == page) {
      bytes = block_[i - 1].at.page;
    } else {
      bytes = group.stored.FetchPage(page, pages_[i]);
    }
    block_[i] = {layout.Locate(bytes, number), &group, group.columns.data()};
    __builtin_prefetch(bytes);
    __builtin_prefetch(bytes + block_[i].at.bit / 8);
    __builtin_prefetch(bytes + (block_[i].at.bit + layout.row_bits()) / 8);
    block_is_exact_ = block_is_exact_ && group.is_exact;
  }
  for (const Row& row : block_) {
    const RowGroup& group = row.group->stored;
    if (group.in_memory()) group.CheckInPlace(group.layout().PageOf(row.at.number));
  }
}

void PackCursor::Read(std::span<const uint64_t> rows,
                      std::span<const std::shared_ptr<Column>> columns) {
  const ReadPlan fetched = FetchRows(rows, Depth::kValues);
  while (!rows.empty()) {
    const std::span<const uint64_t> block = rows.first(std::min(rows.size(), kBlockRows));
    FindRows(block);
    for (size_t field = 0; field < columns.size(); ++field) {
      if (block_is_exact_) {
        ReadAsStored(block_, field, *columns[field]);
      } else {
        ReadConverting(block, field, *columns[field]);
      }
    }
    rows = rows.subspan(block.size());
    if (!rows.empty()) CheckInterrupt();
  }
}

void PackCursor::ReadConverting(std::span<const uint64_t> rows, size_t field, Column& out) {
  for (size_t first = 0, end = 0; first < block_.size(); first = end) {
    const Feature& type = block_[first].group->columns[field]->type;
    while (end < block_.size() && SameLayout(block_[end].group->columns[field]->type, type)) ++end;
    const std::span<const Row> run = std::span(block_).subspan(first, end - first);
    if (IsExact(type, out.type)) {
      ReadAsStored(run, field, out);
      continue;
    }
    Column stored(type);
    ReadAsStored(run, field, stored);
    try {
      ColumnBuilder(out).AppendColumn(stored);
    } catch (const DataError& error) {
      throw DataError(
          packs_.Locate(rows[first + error.location().record.value_or(0)]),
          fmt::format("column {}: {}", Quoted(packs_.schema_[field].name), error.problem()));
    }
  }
}

void PackCursor::ReadNumbers(std::span<const Row> rows, size_t field, const Layout& layout,
                             Column& out) {
  const auto field_of = [field](const Row& row) -> const PageField& {
    return row.columns[field]->values;
  };
  VisitUnsigned(layout.value_size, [&]<class T>(T) {
    const size_t width = layout.width;
    T* values = out.values.Extend<T>(rows.size() * width);
    if (width == 1) fields_.GetEach(rows, field_of, values);
    for (size_t row = 0; width > 1 && row < rows.size(); ++row) {
      for (size_t i = 0; i < width; ++i)
        values[row * width + i] = static_cast<T>(fields_.Get(rows[row].at, field_of(rows[row]), i));
    }
    if (!out.type.nullable) return;
    const std::span<const uint8_t> valid = out.validity.As<uint8_t>().last(rows.size());
    width == 1 ? ZeroMissing(valid, 1, values) : ZeroMissing(valid, width, values);
  });
}

void PackCursor::ReadAsStored(std::span<const Row> rows, size_t field, Column& out) {
  const Layout layout(out.type);
  const auto stored = [field](const Row& row) -> const StoredColumn& {
    return *row.columns[field];
  };
  out.rows += rows.size();
  if (out.type.nullable) {
    auto* valid = out.validity.Extend<uint8_t>(rows.size());
    fields_.GetEach(rows, [&](const Row& row) -> auto& { return stored(row).validity; }, valid);
    for (uint8_t& flag : std::span(valid, rows.size())) flag &= 1;
  }
  if (PlacementOf(layout) == Placement::kPage) return ReadNumbers(rows, field, layout, out);
  // Neighbouring rows are read as one range, so that a chunk they share is decoded once.
  gather_.Clear();
  List pending{nullptr, {}};
  size_t pending_rows = 0;
  for (const Row& row : rows) {
    if (layout.levels == 1 && stored(row).strings) {
      if (pending.column != nullptr) ReadArrays(pending, pending_rows, out);
      pending.column = nullptr;
      gather_.Finish(scratch_, out.values);
      AppendString(
          stored(row).strings->At(static_cast<uint32_t>(fields_.Get(row.at, stored(row).values))),
          out);
      continue;
    }
    const Range items = ItemsOf(row, stored(row));
    if (items.begin > items.end)
      throw DataError({row.group->stored.name()}, "a list ends before it starts");
    if (layout.levels > 0) AppendLength(items.size(), out.offsets[0]);
    if (pending.column == &stored(row) && pending.items.end == items.begin) {
      pending.items.end = items.end;
      ++pending_rows;
      continue;
    }
    if (pending.column != nullptr) ReadArrays(pending, pending_rows, out);
    pending = {&stored(row), items};
    pending_rows = 1;
  }
  if (pending.column != nullptr) ReadArrays(pending, pending_rows, out);
  gather_.Finish(scratch_, out.values);
}

void PackCursor::ReadArrays(List list, size_t rows, Column& out) {
  const StoredColumn& stored = *list.column;
  Range items = list.items;
  // A count that is out of range is not checked here, since the array will refuse it.
  const auto check = [&](const ChunkedArray& array, uint64_t values, size_t value_size) {
    if (values <= array.size()) CheckDecodedSize(values * value_size, rows, array);
  };
  // The items fill the last levels of `out`. A dictionary stands for the very last.
  const size_t first_level =
      out.offsets.size() - stored.inner_offsets.size() - (stored.strings ? 1 : 0);
  for (size_t level = 0; level < stored.inner_offsets.size() && items.size() > 0; ++level) {
    const ChunkedArray& array = stored.inner_offsets[level];
    check(array, items.size(), sizeof(int64_t));
    const std::span<const uint64_t> offsets = ReadOffsets(array, items);
    for (size_t i = 1; i < offsets.size(); ++i)
      AppendLength(offsets[i] - offsets[i - 1], out.offsets[first_level + level]);
    const Range lists = std::exchange(items, {offsets.front(), offsets.back()});
    if (stored.starts && level + 1 == stored.inner_offsets.size()) {
      CheckDecodedSize(stored.items.ValuesIn(items.size()) * stored.array->value_size(), rows,
                       *stored.array);
      for (const List shared : FindShared(stored, lists, offsets)) GatherValues(shared);
      return;
    }
  }
  if (!stored.array || items.size() == 0) return;
  if (stored.strings) {
    check(*stored.array, items.size(), sizeof(int64_t));
    const std::span<const uint32_t> ranks = ReadRanks(stored, items);
    uint64_t size = 0;
    for (const uint32_t rank : ranks) size += stored.strings->At(rank).size();
    CheckDecodedSize(size, rows, *stored.array);
    gather_.Finish(scratch_, out.values);
    for (const uint32_t rank : ranks) AppendString(stored.strings->At(rank), out);
    return;
  }
  check(*stored.array, stored.items.ValuesIn(items.size()), stored.array->value_size());
  GatherValues({&stored, items});
}

void PackCursor::GatherValues(List list) {
  const auto& [stored, items] = list;
  gather_.Add(*stored->array, stored->items.ValuesOf(items),
              /*may_overlap=*/stored->sharing == Sharing::kLists);
}

std::span<const uint64_t> PackCursor::ReadOffsets(const ChunkedArray& level, Range lists) {
  offsets_.Clear();
  level.Read({lists.begin, std::max(lists.end, lists.end + 1)}, scratch_, offsets_);
  const std::span<const uint64_t> offsets = offsets_.As<uint64_t>();
  if (!std::ranges::is_sorted(offsets))
    throw DataError({level.name()}, "a list ends before it starts");
  return offsets;
}

Range PackCursor::ItemsBelow(const ChunkedArray& level, Range lists) {
  offsets_.Clear();
  for (const uint64_t list : {lists.begin, lists.end})
    level.Read({list, list + 1}, scratch_, offsets_);
  return {offsets_.As<uint64_t>().front(), offsets_.As<uint64_t>().back()};
}

std::span<const PackCursor::List> PackCursor::FindShared(const StoredColumn& stored, Range lists,
                                                         std::span<const uint64_t> offsets) {
  starts_.Clear();
  stored.starts->Read(lists, scratch_, starts_);
  shared_.clear();
  for (size_t i = 0; const uint64_t start : starts_.As<uint64_t>()) {
    shared_.push_back({&stored, {start, start + offsets[i + 1] - offsets[i]}});
    ++i;
  }
  return shared_;
}

std::span<const uint32_t> PackCursor::ReadRanks(const StoredColumn& stored, Range items) {
  offsets_.Clear();
  stored.array->Read(items, scratch_, offsets_);
  return offsets_.As<uint32_t>();
}

void PackCursor::Measure(std::span<const uint64_t> rows, uint64_t* sizes) {
  std::fill_n(sizes, rows.size(), 0);
  const auto is_fixed = [](const Field& field) { return Layout(field.type).levels == 0; };
  if (std::ranges::all_of(packs_.schema_, is_fixed)) return;
  const ReadPlan fetched = FetchRows(rows, Depth::kOffsets);
  for (size_t first = 0; first < rows.size(); first += kBlockRows) {
    FindRows(rows.subspan(first, std::min(rows.size() - first, kBlockRows)));
    for (size_t field = 0; field < packs_.schema_.size(); ++field) {
      const Layout wanted(packs_.schema_[field].type);
      if (wanted.levels == 0) continue;
      for (size_t i = 0; i < block_.size(); ++i) {
        const StoredColumn& stored = *block_[i].group->columns[field];
        const Layout layout(stored.type);
        if (layout.levels == 1 && stored.strings) {
          const auto rank = static_cast<uint32_t>(fields_.Get(block_[i].at, stored.values));
          sizes[first + i] += stored.strings->At(rank).size();
          continue;
        }
        Range items = layout.levels > 0 ? fields_.GetList(block_[i].at, stored.lists) : Range{0, 1};
        for (const ChunkedArray& level : stored.inner_offsets) {
          sizes[first + i] += items.size() * sizeof(int64_t);
          items = ItemsBelow(level, items);
        }
        if (!stored.strings) {
          sizes[first + i] += items.size() * layout.width * wanted.value_size;
          continue;
        }
        for (const uint32_t rank : ReadRanks(stored, items)) {
          sizes[first + i] += sizeof(int64_t) + stored.strings->At(rank).size();
        }
      }
    }
  }
}

}  // namespace headrace
