// Numeric columns whose values are kept compressed on a GPU, and batches of their rows. Offsets and
// validity stay on the host, which can thus size a batch without waiting for the GPU.
#pragma once

#include "base/bytes.h"
#include "cuda/resident.h"

namespace headrace::cuda {

// Both classes work on the current device.
class ColumnStore {
 public:
  // Values are compressed 2^`block_bits` at a time: enough for a good dictionary, and all that
  // building holds in host memory.
  ColumnStore(const Feature& type, unsigned threads, unsigned block_bits = 24);

  void Append(const headrace::Column& rows);
  // Call this once, after the last Append().
  void Finish();

  // Its type, rows, validity and offsets.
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

// Makes the columns of one batch, with one copy to the device and one kernel for them all.
class Gather {
 public:
  // `rows` are in range.
  void AddRows(const ColumnStore& store, std::span<const uint64_t> rows);
  // A column of `skeleton`'s layout, made of those stretches of the store's values.
  void AddValues(const ColumnStore& store, std::span<const Range> values,
                 headrace::Column skeleton);
  // One that the host has made.
  void AddColumn(headrace::Column column);

  // Queues the work, and returns the columns in the order that they were added.
  std::vector<std::shared_ptr<const Column>> Run();

 private:
  std::vector<std::shared_ptr<Column>> columns_;
  Buffer upload_;  // the slices, to which Run() adds what else goes to the device
  std::vector<Range> stretches_;
};

}  // namespace headrace::cuda
