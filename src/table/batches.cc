#include "table/batches.h"

#include <climits>

#include "base/progress.h"
#include "base/row_steps.h"
#include "column/builder.h"
#include "column/interleave.h"
#include "column/types.h"
#include "cuda/gather.h"

namespace headrace {
namespace {

// Where the batch that starts at `rest.begin` ends.
uint64_t FindEnd(const BatchReader& reader, Range rest, BatchLimits limits) {
  const uint64_t last = rest.begin + std::min(rest.size(), limits.rows);
  std::vector<uint64_t> sizes;
  uint64_t total = 0;
  for (RowSteps steps({rest.begin, last}); steps.Next();) {
    const std::span<const uint64_t> rows = steps.rows();
    sizes.resize(rows.size());
    reader.Measure(rows, sizes.data());
    for (size_t i = 0; i < rows.size(); ++i) {
      total += sizes[i];
      if (total >= limits.bytes) return rows[i] + 1;
    }
  }
  return last;
}

uint64_t RowsAtOnce(const Schema& schema) {
  constexpr uint64_t kMostRows = 16 << 10;
  constexpr uint64_t kMostBytes = 64 << 20;
  return std::min(CeilDiv(kMostBytes, FixedRowSize(schema)), kMostRows);
}

// Follows the adding of so many rows to a batch that is read in parts. Once an eighth of its rows
// are there, this makes room for the rest, which growing step by step would copy twice over.
void MakeRoom(Batch& batch, size_t added) {
  const size_t eighth = CeilDiv(batch.num_rows, 8);
  for (const auto& column : batch.columns) {
    if (column->rows < eighth || column->rows - added >= eighth || column->rows == batch.num_rows)
      return;
    const size_t size = column->values.size();
    column->values.Reserve(CeilDiv(size + size / 8, column->rows) * batch.num_rows);
  }
}

}  // namespace

uint64_t SizeInMemory(const Batch& batch) {
  uint64_t size = 0;
  for (const auto& column : batch.columns) size += column ? SizeInMemory(*column) : 0;
  for (const auto& column : batch.device_columns) size += column->values.bytes.size;
  return size;
}

uint64_t FixedRowSize(const Schema& schema) {
  uint64_t size = 1;
  for (const Field& field : schema) {
    const Layout layout(field.type);
    size += (layout.levels > 0 ? sizeof(int64_t) : layout.width * layout.value_size) +
            (field.type.nullable ? 1 : 0);
  }
  return size;
}

BatchPool::BatchPool(std::shared_ptr<const Schema> schema, size_t capacity)
    : schema_(std::move(schema)), learnt_sizes_(schema_->size()) {
  for (const Field& field : *schema_) {
    columns_.emplace_back(capacity,
                          [type = &field.type] { return std::make_unique<Column>(*type); });
  }
}

Batch BatchPool::Lease(size_t rows) const {
  Batch batch{schema_, {}, rows};
  batch.columns.reserve(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    Column& column = *batch.columns.emplace_back(columns_[i].Lease());
    if (const size_t size = learnt_sizes_[i]; column.values.empty() && rows == learnt_rows_)
      column.values.Resize(size + size / 4);
    column.Clear();
  }
  return batch;
}

void BatchPool::Learn(const Batch& filled) const {
  learnt_rows_.store(filled.num_rows, std::memory_order_relaxed);
  for (size_t i = 0; i < columns_.size(); ++i)
    learnt_sizes_[i].store(filled.columns[i]->values.size(), std::memory_order_relaxed);
}

BatchReader::BatchReader(TablePtr table, size_t batches, uint64_t epoch)
    : table_(std::move(table)),
      rows_at_once_(RowsAtOnce(*table_->schema())),
      readers_(table_->threads() + 1,
               [table = table_.get(), epoch] { return table->NewReader(epoch); }),
      batches_(table_->schema(), batches) {}

Batch BatchReader::Read(std::span<const uint64_t> rows, unsigned threads) const {
  Batch batch = batches_.Lease(rows.size());
  threads > 1 && rows.size() > 1 ? ReadInPieces(rows, threads, batch) : ReadInTurn(rows, batch);
  batches_.Learn(batch);
  return batch;
}

void BatchReader::ReadInTurn(std::span<const uint64_t> rows, Batch& batch) const {
  const std::shared_ptr<TableReader> reader = readers_.Lease();
  for (; rows.size() > rows_at_once_; rows = rows.subspan(rows_at_once_)) {
    reader->Read(rows.first(rows_at_once_), batch.columns);
    MakeRoom(batch, rows_at_once_);
    CheckInterrupt();
  }
  reader->Read(rows, batch.columns);
}

void BatchReader::ReadInPieces(std::span<const uint64_t> rows, unsigned threads,
                               Batch& batch) const {
  // Two pieces a thread are under way, which is then a quarter of the batch.
  const uint64_t piece_rows =
      std::max(CeilDiv(rows.size(), 8 * uint64_t{threads}), table_->RunRows());
  const uint64_t count = CeilDiv(rows.size(), piece_rows);
  const BatchPool& pool =
      pieces_.Get([&] { return BatchPool(table_->schema(), PrefetchDepth(*table_)); });
  const auto read = [&](uint64_t number) {
    const std::span<const uint64_t> rest = rows.subspan(number * piece_rows);
    Batch piece = pool.Lease(std::min(rest.size(), piece_rows));
    ReadInTurn(rest.first(piece.num_rows), piece);
    pool.Learn(piece);
    return piece;
  };
  auto pieces = InParallel(NumberedTasks(count, read),
                           static_cast<unsigned>(std::min<uint64_t>(threads, count)));
  while (const std::optional<Batch> piece = pieces.Next()) {
    for (size_t i = 0; i < batch.columns.size(); ++i)
      AppendRows(*piece->columns[i], {0, piece->num_rows}, *batch.columns[i]);
    MakeRoom(batch, piece->num_rows);
  }
}

Batch BatchReader::Serve(std::span<const uint64_t> rows, unsigned threads) const {
  return table_->traits().device ? PlanOnDevice(rows)() : Read(rows, threads);
}

Task<Batch> BatchReader::PlanOnDevice(std::span<const uint64_t> rows) const {
  const auto gather = std::make_shared<cuda::Gather>();
  RequireOnDevice(readers_.Lease()->on_device()).Gather(rows, *gather);
  return [gather, table = table_, count = rows.size()] {
    const cuda::OnDevice on(table->traits().device.value());
    return Batch{table->schema(), {}, count, {}, gather->Run()};
  };
}

Batch BatchReader::Serve(Step step, unsigned threads) const {
  Batch batch = Serve(step.indices, threads);
  batch.step = std::move(step);
  return batch;
}

void BatchReader::Measure(std::span<const uint64_t> rows, uint64_t* sizes) const {
  readers_.Lease()->Measure(rows, sizes);
}

TaskSource<Batch> ReadInOrder(const Table& table, uint64_t bytes, uint64_t most_rows) {
  const Schema& schema = *table.schema();

  // Each row also costs its number, and its place in a record file.
  constexpr uint64_t kBookkeeping = 32;
  BatchLimits limits{std::min(most_rows, CeilDiv(bytes, FixedRowSize(schema) + kBookkeeping)),
                     bytes};
  if (TaskSource<Batch> stream = table.records().Stream(limits)) return stream;

  if (table.RunRows() > 1) limits.bytes = std::max<uint64_t>(limits.bytes, 16 << 20);
  const auto reader = std::make_shared<BatchReader>(table.shared_from_this(), PrefetchDepth(table));
  return [reader, limits, rest = Range{0, table.rows()}]() mutable -> Task<Batch> {
    if (rest.size() == 0) return {};
    const Range rows{rest.begin, FindEnd(*reader, rest, limits)};
    rest.begin = rows.end;
    return [reader, rows] { return reader->Read(RowsOf(rows)); };
  };
}

BatchStream ScanRows(const Table& table) {
  constexpr uint64_t kBatchBytes = 2 << 20;
  return Prefetch(ReadInOrder(table, kBatchBytes), table, ReadAheadFor(table));
}

std::vector<ColumnSummary> SummarizeRows(const Table& table) {
  std::vector<ColumnSummary> columns;
  for (const auto& [name, type] : *table.schema()) columns.push_back({name, type});
  ProgressMeter meter("measuring", ProgressUnit::kRows, table.rows());
  for (BatchStream batches = ScanRows(table); const std::optional<Batch> batch = batches.Next();) {
    for (size_t i = 0; i < columns.size(); ++i) {
      AddCounts(Summarize("", *batch->columns[i]), columns[i]);
      columns[i].stored_bytes += SizeInMemory(*batch->columns[i]);
    }
    meter.Advance(batch->num_rows);
  }
  return columns;
}

size_t PrefetchDepth(const Table& table) { return 2 * size_t{table.threads()} + 2; }

std::shared_ptr<ReadAhead> ReadAheadFor(const Table& table, uint64_t bytes, size_t least) {
  return std::make_shared<ReadAhead>(bytes, least, PrefetchDepth(table));
}

BatchStream Prefetch(TaskSource<Batch> tasks, const Table& table,
                     const std::shared_ptr<ReadAhead>& ahead, size_t run) {
  // A fault comes after the batches before it.
  struct Run {
    std::deque<Batch> batches;
    DeferredError fault;
  };
  const auto next_run = [tasks = std::move(tasks), ahead, run]() -> Task<Run> {
    std::vector<Task<Batch>> steps;
    while (steps.size() < run) {
      Task<Batch> step = tasks();
      if (!step) break;
      steps.push_back(std::move(step));
    }
    if (steps.empty()) return {};
    return [steps = std::move(steps), ahead] {
      Run done;
      done.fault.Capture<Error>([&] {
        for (const Task<Batch>& step : steps) done.batches.push_back(step());
      });
      uint64_t size = 0;
      for (const Batch& batch : done.batches) size += SizeInMemory(batch);
      ahead->Note(size);
      return done;
    };
  };
  struct State {
    std::optional<Pipeline<Run>> runs;
    std::optional<Run> current;
  };
  const auto state = std::make_shared<State>();
  state->runs.emplace(next_run, table.threads(), PrefetchDepth(table),
                      [ahead] { return ahead->depth(); });
  return BatchStream([state]() -> std::optional<Batch> {
    std::optional<Run>& current = state->current;
    while (!current || current->batches.empty()) {
      if (!state->runs) return std::nullopt;
      if (current && current->fault) {
        state->runs.reset();
        current->fault.Rethrow();
      }
      current = state->runs->Next();
      if (!current) state->runs.reset();
    }
    Batch batch = std::move(current->batches.front());
    current->batches.pop_front();
    return batch;
  });
}

}  // namespace headrace
