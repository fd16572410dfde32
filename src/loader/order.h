// Which row comes at each position of an epoch, and which positions make each step. Saved states
// depend on both, so neither may ever change. See docs/guides/loader.md.
#pragma once

#include "base/bytes.h"
#include "base/permutation.h"
#include "headrace/loader.h"

namespace headrace {

// With blocks, position p belongs to lane p % kLanes. Most world sizes divide it.
inline constexpr uint64_t kLanes = 192;

// 0 unless the options shuffle blocks.
uint64_t BlockSize(const LoaderOptions& options, uint64_t rows);

class Order {
 public:
  Order(const LoaderOptions& options, uint64_t rows);

  // Replaces each position, which is below the row count, with its row.
  void Apply(std::span<uint64_t> positions) const;

 private:
  [[nodiscard]] uint64_t InBlocks(uint64_t position) const;

  bool shuffle_;
  uint64_t rows_;
  uint64_t block_size_;
  Permutation permutation_;  // of the rows, or of the whole blocks
  uint64_t rotation_;
};

// One rank's steps through the epoch of its options, from position `start`: those number `skip`,
// `skip + stride`, and so on.
class Schedule {
 public:
  Schedule(const LoaderOptions& options, uint64_t rows, uint64_t start = 0, uint64_t skip = 0,
           uint64_t stride = 1);

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] Step operator[](uint64_t index) const;

  // Its positions on all ranks, padding included.
  [[nodiscard]] Range Positions(uint64_t index) const;
  // The position of the first row that this rank takes of those; the rest follow at world_size.
  [[nodiscard]] uint64_t FirstPosition(uint64_t index) const;

  [[nodiscard]] const LoaderOptions& options() const { return options_; }
  [[nodiscard]] uint64_t rows() const { return rows_; }

 private:
  LoaderOptions options_;
  Order order_;
  uint64_t rows_;
  uint64_t start_;
  uint64_t skip_;
  uint64_t stride_;
  uint64_t global_size_;
  uint64_t size_ = 0;
};

}  // namespace headrace
