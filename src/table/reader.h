// Reading a table's rows on one thread.
#pragma once

#include <memory>
#include <span>

#include "base/bytes.h"
#include "headrace/batch.h"
#include "headrace/error.h"

namespace headrace {

namespace cuda {
class Gather;
}

// Some of the items of one row's list, counted within that row.
struct RowPart {
  uint64_t row;
  Range items;
};

// Shortcuts for a column with a list in each row, whose items lie along its first dimension. A
// method returns false, perhaps after some output, if only whole rows can give its answer.
// ListColumns then reads those.
class ListReader {
 public:
  // Writes the length of each row's list, which is 0 for a missing row, and reads no values.
  virtual bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) = 0;
  // Appends the items of `parts` to `out` as AppendItems() does, and reads none of the rest of
  // their rows.
  virtual bool ReadListParts(size_t field, std::span<const RowPart> parts, Column& out) = 0;

 protected:
  ~ListReader() = default;
};

// Reads a table that is cached on a GPU into batches on that GPU.
class DeviceReader {
 public:
  // Adds a column to `gather` for each field of the table's schema.
  virtual void Gather(std::span<const uint64_t> rows, cuda::Gather& gather) = 0;

 protected:
  ~DeviceReader() = default;
};

// Reads parts of lists of a table that is cached on a GPU.
class DeviceListReader {
 public:
  // Adds one column to `gather`, with the values of `parts` and the layout of `skeleton`.
  virtual void GatherListParts(size_t field, std::span<const RowPart> parts, Column skeleton,
                               cuda::Gather& gather) = 0;

 protected:
  ~DeviceListReader() = default;
};

// Holds one thread's working memory. It must not outlive its table.
class TableReader {
 public:
  virtual ~TableReader() = default;

  // Appends `rows`, which are in range, to columns of the table's schema.
  virtual void Read(std::span<const uint64_t> rows,
                    std::span<const std::shared_ptr<Column>> columns) = 0;

  // Writes a bound on the memory that reading each row takes, beyond its columns' fixed part.
  virtual void Measure(std::span<const uint64_t> rows, uint64_t* sizes) = 0;

  // Says where a row is stored, for an error about its content.
  virtual Location Locate(uint64_t row) { return {.record = row}; }

  // A reader that also implements one of the interfaces above returns itself as that.
  virtual ListReader* lists() { return nullptr; }
  virtual DeviceReader* on_device() { return nullptr; }
  virtual DeviceListReader* lists_on_device() { return nullptr; }
};

// Returns `*reader`, which is what on_device() or lists_on_device() gave, or throws UsageError.
template <class Reader>
Reader& RequireOnDevice(Reader* reader) {
  if (reader != nullptr) return *reader;
  throw UsageError("this view cannot make batches on a GPU; take the view first, then cache it");
}

}  // namespace headrace
