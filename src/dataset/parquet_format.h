// Parquet as a row of the table of formats. The host program lends the library that reads and
// writes it: the Python package lends pyarrow.
#pragma once

#include "dataset/formats.h"
#include "headrace/arrow_abi.h"

namespace headrace {

// Methods throw DataError if the library refuses.
class ParquetLibrary {
 public:
  // `array` is a struct of columns. `share` is the part of the file that it stands for.
  using Visit =
      std::function<void(const ArrowSchema& schema, const ArrowArray& array, double share)>;

  virtual ~ParquetLibrary() = default;

  // Comes before the others. Throws UsageError if the library is not installed.
  virtual void Load() const = 0;

  // Visits no rows with every column, and then all rows with those that `wanted` accepts.
  virtual void Read(const std::shared_ptr<const Source>& file, const ColumnFilter& wanted,
                    const Visit& visit) const = 0;

  // Writes a row group for each batch that `next` gives. The first has no rows.
  virtual void Write(const std::function<std::optional<Batch>()>& next, Sink& sink) const = 0;
};

// `library` must last as long as the process.
void SetParquetLibrary(const ParquetLibrary* library);
// Throws UsageError, saying how to get Parquet, unless there is a library and it can be loaded.
void CheckHasParquet();

bool IsParquet(const FileSource& file, ByteSpan head);
Dataset SpoolParquet(const Opening& opening, const std::filesystem::path& destination);
void WriteParquet(const Table& table, const std::filesystem::path& path,
                  const ConvertOptions& options, Outputs& outputs);

}  // namespace headrace
