// Making batches from any table.
#pragma once

#include <deque>

#include "base/lazy.h"
#include "base/pool.h"
#include "headrace/batch_stream.h"
#include "table/read_ahead.h"
#include "table/table.h"

namespace headrace {

// The bytes that a row takes in a batch, apart from its lists and strings; at least 1.
uint64_t FixedRowSize(const Schema& schema);

// The bytes that a batch's columns take, on the host or on a GPU.
uint64_t SizeInMemory(const Batch& batch);

// Hands out empty batches. A column's memory is used again once its last holder lets it go, which
// spares the page faults of fresh memory. Safe on many threads.
class BatchPool {
 public:
  BatchPool(std::shared_ptr<const Schema> schema, size_t capacity);

  [[nodiscard]] Batch Lease(size_t rows) const;
  // Has new batches of as many rows start with the room that `filled` has needed. The allocator
  // would keep much of what they left behind if they grew step by step.
  void Learn(const Batch& filled) const;

 private:
  std::shared_ptr<const Schema> schema_;
  std::deque<Pool<Column>> columns_;
  mutable std::atomic<size_t> learnt_rows_ = 0;
  mutable std::vector<std::atomic<size_t>> learnt_sizes_;  // of each column's values
};

// Reads the batches of one epoch on any number of threads. It recycles its readers, and up to
// `batches` batches.
class BatchReader {
 public:
  BatchReader(TablePtr table, size_t batches, uint64_t epoch = 0);

  // Reads `rows`, which are in range, into host memory. Several `threads` each read pieces of them.
  [[nodiscard]] Batch Read(std::span<const uint64_t> rows, unsigned threads = 1) const;
  // Reads the rows onto the table's GPU if it has one, and else into host memory.
  [[nodiscard]] Batch Serve(std::span<const uint64_t> rows, unsigned threads = 1) const;
  [[nodiscard]] Batch Serve(Step step, unsigned threads = 1) const;
  // Does the host's share of serving from a GPU, with no call into CUDA. The task does the rest.
  [[nodiscard]] Task<Batch> PlanOnDevice(std::span<const uint64_t> rows) const;
  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) const;

 private:
  void ReadInTurn(std::span<const uint64_t> rows, Batch& batch) const;
  void ReadInPieces(std::span<const uint64_t> rows, unsigned threads, Batch& batch) const;

  TablePtr table_;
  uint64_t rows_at_once_;  // between two checks for an interrupt
  Pool<TableReader> readers_;
  BatchPool batches_;
  Lazy<BatchPool> pieces_;
};

// Reads all rows of epoch 0 in order, in batches whose fixed part and whose measured part each take
// about `bytes` at most. Where they are cut depends on the data alone.
TaskSource<Batch> ReadInOrder(const Table& table, uint64_t bytes, uint64_t most_rows = UINT64_MAX);

// Reads all rows of epoch 0 in order, ahead of the consumer, in batches of a few megabytes.
BatchStream ScanRows(const Table& table);

// Reads all rows, and returns the counts of each column, with its size in memory as the stored
// size.
std::vector<ColumnSummary> SummarizeRows(const Table& table);

// How many threads a conversion uses. Each holds a few batches, so the cap bounds its memory on any
// machine. More threads would only wait for the disk.
inline unsigned ConvertingThreads(unsigned threads) { return std::min(threads, 4U); }
inline unsigned WritingThreads(const Table& table) { return ConvertingThreads(table.threads()); }

// The most batches that a pipeline on this table should have under way.
size_t PrefetchDepth(const Table& table);

// Returns what keeps the table's batches ahead of a consumer to `bytes`, or to `least` batches.
std::shared_ptr<ReadAhead> ReadAheadFor(const Table& table, uint64_t bytes = kDefaultPrefetchBytes,
                                        size_t least = 2);

// Runs the tasks ahead of the stream's consumer as far as `ahead` allows, each thread taking `run`
// of them at a time.
BatchStream Prefetch(TaskSource<Batch> tasks, const Table& table,
                     const std::shared_ptr<ReadAhead>& ahead, size_t run = 1);

}  // namespace headrace
