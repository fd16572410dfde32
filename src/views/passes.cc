#include "views/passes.h"

#include <array>
#include <cmath>

#include "base/partition.h"
#include "base/progress.h"
#include "base/text.h"
#include "column/cast.h"
#include "column/interleave.h"
#include "table/batches.h"
#include "views/column_views.h"
#include "views/row_views.h"

namespace headrace {
namespace {

// Appends a tag and 8 bytes. A whole number has the same ones in every dtype.
template <class T>
void AppendNumberKey(T number, std::string& key) {
  const auto append = [&](char tag, auto value) {
    key += tag;
    key.append(reinterpret_cast<const char*>(&value), sizeof(value));
  };
  if constexpr (std::is_integral_v<T>) {
    append(std::is_signed_v<T> && static_cast<int64_t>(+number) < 0 ? '-' : '+',
           static_cast<uint64_t>(+number));
  } else if (const double value = ToDouble(number); std::isnan(value)) {
    key += 'n';
  } else if (std::abs(value) < 0x1p63 && value == std::trunc(value)) {
    AppendNumberKey(static_cast<int64_t>(value), key);
  } else {
    append('.', value);
  }
}

}  // namespace

void ForEachBatch(const Table& table, std::string label,
                  const std::function<void(Batch& batch, uint64_t first_row)>& visit) {
  const uint64_t rows = table.rows();
  ProgressMeter meter(std::move(label), ProgressUnit::kRows, rows);
  BatchStream batches = ScanRows(table);
  uint64_t read = 0;
  while (std::optional<Batch> batch = batches.Next()) {
    const uint64_t first = std::exchange(read, read + batch->num_rows);
    if (read > rows) break;
    meter.Advance(batch->num_rows);
    visit(*batch, first);
  }
  if (read == rows) return;
  throw DataError(
      fmt::format("read {}, expected {}; the files have changed", Counted(read, "row"), rows));
}

void CheckKeyColumn(const Field& field, std::string_view argument) {
  const auto is_one = [](int64_t length) { return length == 1; };
  if (field.type.dtype != DType::kNull && std::ranges::all_of(field.type.shape, is_one)) return;
  throw UsageError(fmt::format("{} needs one number or string in every row, but column {} is {}",
                               argument, Quoted(field.name), ToString(field.type)));
}

void ForEachKey(const Table& table, size_t field, std::string label,
                const std::function<void(uint64_t row, std::string_view key)>& visit) {
  std::string key;
  const auto visit_all = [&](const Batch& batch, uint64_t first_row) {
    const Column& column = *batch.columns[0];
    uint64_t present = 0;  // a missing row holds no string
    for (size_t i = 0; i < batch.num_rows; ++i) {
      key.clear();
      if (column.IsValid(i) && IsText(column.type.dtype)) {
        key.append("t").append(column.String(column.type.shape.empty() ? i : present++));
      } else if (column.IsValid(i)) {
        VisitNumber(column.type.dtype,
                    [&]<class T>(T) { AppendNumberKey(column.Values<T>()[i], key); });
      }
      visit(first_row + i, key);
    }
  };
  ForEachBatch(*KeepColumns(table, std::array{field}), std::move(label), visit_all);
}

Column ReadWholeColumn(const Table& table, size_t field) {
  Column whole((*table.schema())[field].type);
  ForEachBatch(*KeepColumns(table, std::array{field}), "reading",
               [&](const Batch& batch, uint64_t /*first_row*/) {
                 AppendRows(*batch.columns[0], {0, batch.num_rows}, whole);
               });
  return whole;
}

TablePtr FilterRows(TablePtr base, const Table& read,
                    const std::function<std::vector<bool>(const Batch&)>& test) {
  RequireFixedRows(*base, "filter");
  std::vector<uint64_t> kept;
  uint64_t number = 0;
  ForEachBatch(read, "filtering", [&](Batch& batch, uint64_t first_row) {
    const Range rows{first_row, first_row + batch.num_rows};
    batch.step = {0, number++, RowsOf(rows)};
    const std::vector<bool> keeps = test(batch);
    if (keeps.size() != rows.size()) {
      throw UsageError(
          fmt::format("filter needs a bool for each row, but got {} for the {} from row {}",
                      keeps.size(), Counted(rows.size(), "row"), first_row));
    }
    for (size_t i = 0; i < keeps.size(); ++i) {
      if (keeps[i]) kept.push_back(first_row + i);
    }
  });
  kept.shrink_to_fit();
  return SelectRows(std::move(base), std::move(kept));
}

}  // namespace headrace
