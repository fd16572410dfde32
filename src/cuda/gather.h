// Numeric columns whose values are kept compressed on a GPU, and batches of their rows. Offsets and
// validity stay on the host, which can thus size a batch without waiting for the GPU.
#pragma once

#include <optional>
#include "base/bytes.h"
#include "cuda/resident.h"

namespace headrace::cuda {

// It works on the current device.
class ColumnStore {
 public:
  // Values are compressed 2^`block_bits` at a time. That is enough for a good dictionary, and no
  // more of them are held in host memory while the store is built.
  ColumnStore(const Feature& type, unsigned threads, unsigned block_bits = 24);

  void Append(const headrace::Column& rows);
  // Compresses the values that are left. Call it once, after the last Append().
  void Finish();

  // Returns the column without its values: its type, row count, validity and offsets.
  [[nodiscard]] const headrace::Column& skeleton() const { return skeleton_; }

 private:
  friend class Gather;

  void AddBlock();

  headrace::Column skeleton_;
  unsigned threads_;
  unsigned block_bits_;
  Buffer pending_;
  std::vector<std::unique_ptr<Resident>> blocks_;
};

// Makes the columns of one batch, with one copy to the device and one kernel for them all. Only
// Run() calls into CUDA, on the current device, so the rest can be done ahead on any thread.
class Gather {
 public:
  // Adds a column made of the store's `rows`, which must be in range.
  void AddRows(const ColumnStore& store, std::span<const uint64_t> rows);
  // Adds a column with the rows, validity and offsets of `skeleton`, whose values are the ranges
  // `values` of the store's.
  void AddValues(const ColumnStore& store, std::span<const Range> values,
                 headrace::Column skeleton);
  // Adds a column whose values are on the host, to be uploaded.
  void AddColumn(headrace::Column column);

  // Queues the work, and returns the columns in the order that they were added.
  std::vector<std::shared_ptr<const Column>> Run();

 private:
  struct Planned {
    std::shared_ptr<Column> column;
    // Which of the slices give its values, unless those are on the host.
    std::optional<Range> slices{};
  };

  void AllocateValues();

  std::vector<Planned> columns_;
  Buffer upload_;  // the ChunkSlices; Run() appends everything else that goes to the device
  std::vector<Range> stretches_;
};

}  // namespace headrace::cuda
