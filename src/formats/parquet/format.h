// Parquet files. The host program lends the library that reads and
// writes it: the Python package lends pyarrow.
#pragma once

#include "formats/format.h"
#include "headrace/arrow_abi.h"

namespace headrace {

// Methods throw DataError if the library refuses.
class ParquetLibrary {
 public:
  // `array` is a struct of columns. `share` is the part of the file that it stands for.
  using Visit =
      std::function<void(const ArrowSchema& schema, const ArrowArray& array, double share)>;

  virtual ~ParquetLibrary() = default;

  // Loads the library, before any other method is called. Throws UsageError if the library is not
  // installed.
  virtual void Load() const = 0;

  // Visits no rows with every column, and then all rows with those that `wanted` accepts.
  virtual void Read(const std::shared_ptr<const Source>& file, const ColumnFilter& wanted,
                    const Visit& visit) const = 0;

  // Writes a row group for each batch that `next` gives. The first has no rows.
  virtual void Write(const std::function<std::optional<Batch>()>& next, Sink& sink) const = 0;
};

// `library` must last as long as the process.
void SetParquetLibrary(const ParquetLibrary* library);

extern const Format kParquetFormat;

}  // namespace headrace
