// Rows in memory, column by column.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "headrace/buffer.h"
#include "headrace/schema.h"

namespace headrace {

namespace cuda {
struct Column;
}

// One column, in Arrow's layout except that validity takes a byte a row.
//
// Each dimension up to the last ragged one is a level of offsets into the next; the fixed ones
// after it are laid out row-major in `values`. Bytes and strings have a level for every dimension,
// and one more that points into their characters. So for rows [[1, 2], [], [3]] of int64[*],
// Offsets(0) is {0, 2, 2, 3} and Values<int64_t>() is {1, 2, 3}.
//
// A missing row is empty if the column has offsets, and otherwise all zeros.
struct Column {
  explicit Column(Feature feature);

  // Removes every row and keeps the memory.
  void Clear();

  [[nodiscard]] bool IsValid(size_t row) const {
    return !type.nullable || validity.As<uint8_t>()[row] != 0;
  }
  [[nodiscard]] std::span<const int64_t> Offsets(size_t level) const {
    return offsets[level].As<int64_t>();
  }
  // `T` is the C++ type of the dtype.
  template <class T>
  [[nodiscard]] std::span<const T> Values() const {
    return values.As<T>();
  }
  // Returns value number `index` of a bytes or string column, counted across all rows.
  [[nodiscard]] std::string_view String(size_t index) const;

  Feature type;
  size_t rows = 0;
  Buffer validity;  // empty unless the type is nullable
  std::vector<Buffer> offsets;
  Buffer values;
};

// Where in training a loader's batch belongs: enough to seed its augmentation.
struct Step {
  // A seed for each row's own randomness. It depends only on the loader's seed, the epoch and the
  // row's number, so it is the same for any batch size, rank and resume point.
  [[nodiscard]] std::vector<uint64_t> Seeds() const;

  uint64_t epoch = 0;
  uint64_t number = 0;            // within the epoch
  std::vector<uint64_t> indices;  // its rows' numbers in the data set
  size_t repeats = 0;             // how many rows at its end only pad the last step
  uint64_t seed = 0;              // the loader's
};

// Copies share their columns, and each column may outlive the batch and its data set.
struct Batch {
  // Returns the column called `name`. Throws KeyError if there is none.
  [[nodiscard]] const Column& operator[](std::string_view name) const;

  std::shared_ptr<const Schema> schema;
  std::vector<std::shared_ptr<Column>> columns;  // in the schema's order
  size_t num_rows = 0;
  std::optional<Step> step{};
  // Replaces `columns` if the data set is cached on a GPU: see headrace/cuda.h.
  std::vector<std::shared_ptr<const cuda::Column>> device_columns{};
};

// Options for Padded(), which makes a numeric column rectangular. The column's first dimension must
// be its only ragged one.
struct PadOptions {
  std::optional<size_t> length{};  // the longest row's by default; a longer row is a UsageError
  Default fill = std::vector<int64_t>{0};
  bool left = false;  // fill before the values rather than after them
};
Column Padded(const Column& column, const PadOptions& options = {});
// Returns bools of shape (rows, length), true where Padded() has a row's own items.
Column Mask(const Column& column, const PadOptions& options = {});

// Returns a copy of a nullable column with `fill` in its missing rows.
Column Filled(const Column& column, const Default& fill);

}  // namespace headrace
