#include "views/lists.h"

#include "base/progress.h"
#include "base/text.h"
#include "column/builder.h"
#include "table/batches.h"

namespace headrace {
namespace {

Range ValuesOf(const Column& column, size_t row) {
  return column.IsValid(row) ? ValuesBelow(column, 0, {row, row + 1}) : Range{};
}

void AddLengths(std::span<const uint64_t> lengths, Partition& rows) {
  for (const uint64_t length : lengths) {
    if (length > INT64_MAX - rows.total()) throw DataError("a column has over 2^63 values");
    rows.Add(length);
  }
}

}  // namespace

const Table& ListColumn::alone() const {
  return *alone_.Get([&] {
    const Schema& schema = *table_->schema();
    return schema.size() == 1 ? table_ : table_->WithColumns(std::nullopt, {schema[field_]});
  });
}

std::optional<Partition> ListColumn::MeasureWithoutValues() const {
  constexpr uint64_t kTaskRows = 1 << 16;
  const uint64_t count = table_->rows();
  // Gives no lengths if the table cannot tell.
  const auto measure = [&](uint64_t task) {
    const std::vector<uint64_t> rows =
        RowsOf({task * kTaskRows, std::min(count, (task + 1) * kTaskRows)});
    std::vector<uint64_t> lengths(rows.size());
    const std::unique_ptr<TableReader> reader = table_->NewReader(0);
    if (reader->lists() == nullptr || !reader->lists()->MeasureLists(field_, rows, lengths.data()))
      lengths.clear();
    return lengths;
  };
  ProgressMeter meter("measuring", ProgressUnit::kRows, count);
  auto tasks = InParallel(NumberedTasks(CeilDiv(count, kTaskRows), measure),
                          count > kTaskRows ? table_->threads() : 1);
  Partition rows;
  while (const std::optional<std::vector<uint64_t>> lengths = tasks.Next()) {
    if (lengths->empty()) return std::nullopt;
    if (rows.parts() == 0) rows.Reserve(count);
    AddLengths(*lengths, rows);
    meter.Advance(lengths->size());
  }
  return rows;
}

Partition ListColumn::MeasureRows() const {
  Partition rows;
  if (const Feature& type = (*table_->schema())[field_].type;
      !type.nullable && Layout(type).levels == 0) {
    const uint64_t length = Layout(type).width;
    rows.Reserve(table_->rows());
    for (uint64_t left = table_->rows(); left > 0; --left) AddLengths({&length, 1}, rows);
    return rows;
  }
  if (std::optional<Partition> measured = MeasureWithoutValues()) return std::move(*measured);
  const auto measure = [](const Batch& batch) {
    std::vector<uint64_t> lengths(batch.num_rows);
    for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = ValuesOf(*batch.columns[0], i).size();
    return lengths;
  };
  ProgressMeter meter("measuring", ProgressUnit::kRows, table_->rows());
  auto tasks = InParallel(Then(ReadInOrder(alone(), 2 << 20), measure), table_->threads());
  rows.Reserve(table_->rows());
  while (const std::optional<std::vector<uint64_t>> lengths = tasks.Next()) {
    AddLengths(*lengths, rows);
    meter.Advance(lengths->size());
  }
  if (rows.parts() != table_->rows()) {
    throw DataError(fmt::format("read {}, expected {}; the files have changed",
                                Counted(rows.parts(), "row"), table_->rows()));
  }
  return rows;
}

ListColumn::Reader::Reader(const ListColumn& column, uint64_t epoch)
    : column_(column),
      epoch_(epoch),
      in_parts_(column.table_->NewReader(epoch)),
      fetched_(std::make_shared<Column>((*column.table_->schema())[column.field_].type)) {}

void ListColumn::Reader::Read(std::span<const RowPart> parts, const Partition& lengths,
                              Buffer& out) {
  const size_t start = out.size();
  ListReader* const lists = in_parts_->lists();
  if (lists != nullptr && lists->ReadListParts(column_.field_, parts, out)) return;
  out.Resize(start);
  const size_t size = SizeOf(fetched_->type.dtype);
  for (; !parts.empty(); parts = parts.subspan(1)) {
    const auto [row, values] = parts.front();
    if (!std::ranges::binary_search(fetched_rows_, row)) Fetch(parts, lengths);
    const Range whole =
        ValuesOf(*fetched_, std::ranges::lower_bound(fetched_rows_, row) - fetched_rows_.begin());
    if (whole.size() != lengths[row].size()) {
      throw DataError(fmt::format("row {} has {}, expected {}; the files have changed", row,
                                  Counted(whole.size(), "value"), lengths[row].size()));
    }
    out.Append(fetched_->values.bytes().subspan((whole.begin + values.begin) * size,
                                                values.size() * size));
  }
}

void ListColumn::Reader::Fetch(std::span<const RowPart> parts, const Partition& lengths) {
  constexpr uint64_t kMostValues = 1 << 17;
  std::vector<uint64_t> rows = std::exchange(fetched_rows_, {});  // none, should reading fail
  rows.clear();
  uint64_t values = 0;
  for (size_t i = 0; i < parts.size() && values < kMostValues; ++i) {
    if (i > 0 && parts[i].row == rows.back()) continue;
    rows.push_back(parts[i].row);
    values += lengths[rows.back()].size();
  }
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  if (!whole_) whole_ = column_.alone().NewReader(epoch_);
  fetched_->Clear();
  whole_->Read(rows, {&fetched_, 1});
  fetched_rows_ = std::move(rows);
}

}  // namespace headrace
