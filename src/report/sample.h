// The rows that a report looks at.
#pragma once

#include <vector>

#include "table/table.h"

namespace headrace::report {

struct SampleLimits {
  uint64_t rows;
  uint64_t bytes;  // roughly
  // Places to read at. Each may cost a seek, a request, or inflating half a megabyte.
  uint64_t runs;
};

struct Sample {
  struct Row {
    uint64_t number;  // in the table
    size_t batch;
    size_t index;  // in that batch
  };

  void Add(Batch batch, std::span<const uint64_t> numbers);
  [[nodiscard]] const Column& ColumnOf(const Row& row, size_t field) const {
    return *batches[row.batch].columns[field];
  }

  std::shared_ptr<const Schema> schema;
  std::vector<Batch> batches{};
  std::vector<Row> rows{};  // in the table's order
};

// Every row of `whole` if the limits allow, or else runs of rows from all over it: the same ones
// each time. It has the table's first `columns` columns.
Sample DrawSample(const Table& whole, size_t columns, SampleLimits limits);

// The first rows, read with no pass over the files. Nothing if the table cannot give them so.
std::optional<Sample> SampleHead(const Table& table, uint64_t rows);

// Up to `count` of the rows, from all along the list and in its order.
std::vector<Sample::Row> SpreadOut(std::span<const Sample::Row> rows, size_t count);

}  // namespace headrace::report
