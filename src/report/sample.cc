#include "report/sample.h"

#include <numeric>

#include "base/partition.h"
#include "base/permutation.h"
#include "base/progress.h"
#include "column/builder.h"
#include "table/batches.h"
#include "views/row_views.h"

namespace headrace::report {
namespace {

constexpr uint64_t kBatchBytes = 2 << 20;
// However large rows are, a report wants a few.
constexpr uint64_t kFewestRows = 24;
// Where reading stops if the rows are far larger than the probes said.
constexpr uint64_t kMostBytes = 192 << 20;

// `count` rows, as one run from a random place in each of `runs` equal parts of the table. The runs
// are shuffled, so that any start of the list is a fair sample too.
std::vector<uint64_t> ChooseRows(uint64_t rows, uint64_t count, uint64_t runs) {
  runs = std::min(runs, count);
  std::vector<uint64_t> chosen;
  const Permutation order(runs, 0, 0);
  for (uint64_t i = 0; i < runs; ++i) {
    const Range part = EvenPart(rows, order(i), runs);
    const uint64_t length = std::min(part.size(), EvenPart(count, order(i), runs).size());
    const uint64_t start = part.begin + Mix(i + 1) % (part.size() - length + 1);
    for (uint64_t row = start; row < start + length; ++row) chosen.push_back(row);
  }
  return chosen;
}

uint64_t MeanRowSize(const Table& table) {
  constexpr uint64_t kProbes = 32;
  const std::vector<uint64_t> rows =
      ChooseRows(table.rows(), std::min(table.rows(), kProbes), kProbes);
  std::vector<uint64_t> sizes(rows.size());
  table.NewReader(0)->Measure(rows, sizes.data());
  return FixedRowSize(*table.schema()) + std::reduce(sizes.begin(), sizes.end()) / sizes.size();
}

}  // namespace

void Sample::Add(Batch batch, std::span<const uint64_t> numbers) {
  for (size_t i = 0; i < numbers.size(); ++i) rows.push_back({numbers[i], batches.size(), i});
  batches.push_back(std::move(batch));
}

Sample DrawSample(const Table& whole, size_t columns, SampleLimits limits) {
  const Schema& schema = *whole.schema();
  const TablePtr table =
      schema.size() <= columns
          ? whole.shared_from_this()
          : whole.WithColumns(std::nullopt, {schema.begin(), schema.begin() + columns});
  Sample sample{table->schema()};
  if (table->rows() == 0) return sample;
  const uint64_t affordable = std::max(limits.bytes / MeanRowSize(*table), kFewestRows);
  const std::vector<uint64_t> chosen =
      ChooseRows(table->rows(), std::min({table->rows(), limits.rows, affordable}), limits.runs);

  ProgressMeter meter("sampling", ProgressUnit::kRows, chosen.size());
  const TablePtr view = SelectRows(table, chosen);
  Pipeline<Batch> batches = InParallel(ReadInOrder(*view, kBatchBytes, CeilDiv(chosen.size(), 32)),
                                       WritingThreads(*table));
  for (uint64_t bytes = 0; bytes < kMostBytes;) {
    std::optional<Batch> batch = batches.Next();
    if (!batch) break;
    for (const auto& column : batch->columns) bytes += SizeInMemory(*column);
    meter.Advance(batch->num_rows);
    const auto numbers = std::span(chosen).subspan(sample.rows.size(), batch->num_rows);
    sample.Add(std::move(*batch), numbers);
  }
  std::ranges::sort(sample.rows, {}, &Sample::Row::number);
  return sample;
}

std::optional<Sample> SampleHead(const Table& table, uint64_t rows) {
  TaskSource<Batch> tasks = table.records().StreamAsFound(rows);
  if (!tasks) tasks = table.records().Stream({rows, kBatchBytes});
  if (!tasks) return std::nullopt;
  std::optional<Sample> sample;
  for (uint64_t bytes = 0; bytes < kBatchBytes && (!sample || sample->rows.size() < rows);) {
    const Task<Batch> task = tasks();
    if (!task) break;
    Batch batch = task();
    if (!sample) sample.emplace(Sample{batch.schema});
    if (*batch.schema != *sample->schema) break;
    for (const auto& column : batch.columns) bytes += SizeInMemory(*column);
    const uint64_t first = sample->rows.size();
    const std::vector<uint64_t> numbers = RowsOf({first, first + batch.num_rows});
    sample->Add(std::move(batch), numbers);
  }
  return sample;
}

std::vector<Sample::Row> SpreadOut(std::span<const Sample::Row> rows, size_t count) {
  // Even steps could keep time with labels that take turns.
  std::vector<uint64_t> places = ChooseRows(rows.size(), std::min(count, rows.size()), count);
  std::ranges::sort(places);
  std::vector<Sample::Row> picked;
  for (const uint64_t place : places) picked.push_back(rows[place]);
  return picked;
}

}  // namespace headrace::report
