#include "views/sequences/list_lengths.h"

#include "base/progress.h"
#include "base/text.h"
#include "table/pass_cache.h"
#include "views/passes.h"
#include "views/view.h"

namespace headrace {
namespace {

constexpr uint64_t kMeasuredRows = 1 << 14;  // at a time

// Returns the length that the type gives to every row's list, if it does.
std::optional<uint64_t> FixedLength(const Feature& type) {
  if (type.nullable || (!type.shape.empty() && type.shape[0] == kRagged)) return std::nullopt;
  return type.shape.empty() ? 1 : type.shape[0];
}

Range RowsOfTask(uint64_t task, const Table& table) {
  return {task * kMeasuredRows, std::min(table.rows(), (task + 1) * kMeasuredRows)};
}

TaskSource<ListLengths> MeasureInPlace(const ListColumns& lists) {
  return NumberedTasks(CeilDiv(lists.table().rows(), kMeasuredRows), [&lists](uint64_t task) {
    const std::vector<uint64_t> rows = RowsOf(RowsOfTask(task, lists.table()));
    ListLengths lengths(lists.size(), std::vector<uint64_t>(rows.size()));
    ListColumns::Reader reader(lists, 0);
    for (size_t column = 0; column < lists.size(); ++column)
      reader.Measure(column, rows, lengths[column].data());
    return lengths;
  });
}

// Returns a varint for each column of each row.
Buffer MeasureWholeRows(const Table& table) {
  return CachedPass(
      table, "lengths",
      [&] {
        Buffer lengths;
        ForEachBatch(table, "measuring", [&](const Batch& batch, uint64_t /*first_row*/) {
          for (size_t row = 0; row < batch.num_rows; ++row) {
            for (const auto& column : batch.columns)
              AppendVarint(ItemsOfRow(*column, row).size(), lengths);
          }
        });
        return lengths;
      },
      ReadsListsInPlace(table));
}

// Calls `visit` for the rows of each task in turn.
void MeasureByTask(const ListColumns& lists, const std::function<void(ListLengths)>& visit) {
  const Table& table = lists.table();
  if (lists.size() > 0 && ReadsListsInPlace(table)) {
    ProgressMeter meter("measuring", ProgressUnit::kRows, table.rows());
    auto tasks =
        InParallel(MeasureInPlace(lists), table.rows() > kMeasuredRows ? table.threads() : 1);
    while (std::optional<ListLengths> lengths = tasks.Next()) {
      meter.Advance(lengths->front().size());
      visit(std::move(*lengths));
    }
    return;
  }
  const Buffer measured = lists.size() > 0 ? MeasureWholeRows(lists.alone()) : Buffer();
  ByteCursor in(measured.bytes());
  for (uint64_t task = 0; task < CeilDiv(table.rows(), kMeasuredRows); ++task) {
    CheckInterrupt();
    ListLengths lengths(lists.size());
    for (uint64_t left = RowsOfTask(task, table).size(); left > 0; --left) {
      for (std::vector<uint64_t>& column : lengths) column.push_back(in.Varint("a length"));
    }
    visit(std::move(lengths));
  }
}

}  // namespace

void ForEachLength(const ListColumns& lists,
                   const std::function<void(uint64_t first_row, const ListLengths&)>& visit) {
  std::vector<size_t> varying;
  for (size_t column = 0; column < lists.size(); ++column) {
    if (!FixedLength(lists.field(column).type)) varying.push_back(lists.fields()[column]);
  }
  uint64_t task = 0;
  MeasureByTask({lists.table().shared_from_this(), varying}, [&](ListLengths lengths) {
    const Range rows = RowsOfTask(task++, lists.table());
    for (size_t column = 0; column < lists.size(); ++column) {
      if (const std::optional<uint64_t> length = FixedLength(lists.field(column).type))
        lengths.emplace(lengths.begin() + static_cast<ptrdiff_t>(column), rows.size(), *length);
    }
    visit(rows.begin, lengths);
  });
}

Partition MeasureEqualLists(const ListColumns& lists) {
  Partition rows;
  ForEachLength(lists, [&](uint64_t first_row, const ListLengths& lengths) {
    for (size_t column = 1; column < lengths.size(); ++column) {
      const auto [own, first] = std::ranges::mismatch(lengths[column], lengths[0]);
      if (own == lengths[column].end()) continue;
      ThrowUnequalLists(first_row + (first - lengths[0].begin()), lists.field(column), *own,
                        lists.field(0), *first);
    }
    if (first_row == 0) rows.Reserve(lists.table().rows());
    for (const uint64_t length : lengths[0]) AddListLength(length, rows);
  });
  return rows;
}

void ThrowUnequalLists(uint64_t row, const Field& column, uint64_t length, const Field& other,
                       uint64_t other_length) {
  throw UsageError(fmt::format(
      "the lists of a row must be equally long, but in row {} column {} has {} and column {} has "
      "{}",
      row, Quoted(column.name), Counted(length, "item"), Quoted(other.name), other_length));
}

}  // namespace headrace
