// What every kind of data set implements, be it files of some format or a view of another.
#pragma once

#include <memory>
#include <span>

#include "base/byte_cursor.h"
#include "base/pipeline.h"
#include "headrace/dataset.h"
#include "pack/format.h"

namespace headrace {

struct Opening;
struct Survey;
class ProgressMeter;
namespace cuda {
class Gather;
}

// Some of the values of one row's list, counted within it.
struct RowPart {
  uint64_t row;
  Range values;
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

  // Shortcuts for a column with a list of numbers in each row: its lengths with no values read, and
  // parts of rows without the rest. They return false if only Read() can tell, perhaps after some
  // output; ListColumn then asks that.
  virtual bool MeasureLists(size_t /*field*/, std::span<const uint64_t> /*rows*/,
                            uint64_t* /*lengths*/) {
    return false;
  }
  virtual bool ReadListParts(size_t /*field*/, std::span<const RowPart> /*parts*/,
                             Buffer& /*values*/) {
    return false;
  }

  // For a table on a GPU, Read() and ReadListParts() to there. The second adds one column, laid out
  // as `skeleton`. By default they throw UsageError.
  virtual void Gather(std::span<const uint64_t> rows, cuda::Gather& gather);
  virtual void GatherListParts(size_t field, std::span<const RowPart> parts, Column skeleton,
                               cuda::Gather& gather);
};

// A batch ends with the row that reaches either.
struct BatchLimits {
  uint64_t rows = UINT64_MAX;
  uint64_t bytes = UINT64_MAX;        // as Measure() counts them
  ProgressMeter* progress = nullptr;  // if set, Stream() tells it of the bytes read
};

// What users of a table should know of its rows. A view inherits its base's traits.
struct Traits {
  // If a mix leaves the same rows of a source out of every epoch, the warning that says so.
  std::string omission{};
  // Whether several consecutive rows may be the sentences of one document.
  bool has_sentences = false;
};

namespace internal {

// Immutable, apart from what it finds out on first use. Safe on many threads.
class Table : public std::enable_shared_from_this<Table> {
 public:
  virtual ~Table() = default;

  // The files that it reads, and how they were opened.
  [[nodiscard]] virtual const Opening& opening() const = 0;
  [[nodiscard]] virtual DatasetInfo Describe() const = 0;
  // All that its rows come from: the data, and the side files that it may have, there or not.
  [[nodiscard]] virtual std::vector<std::filesystem::path> InputFiles() const;

  // Whether rows() or schema() would now read the files through.
  [[nodiscard]] virtual bool NeedsPass() const { return false; }
  [[nodiscard]] virtual uint64_t rows() const = 0;
  [[nodiscard]] virtual const std::shared_ptr<const Schema>& schema() const = 0;
  [[nodiscard]] virtual std::unique_ptr<TableReader> NewReader() const = 0;

  // Tells these rows, in this order, from others, wherever their files lie and whichever columns
  // are read. A cache has its source's. Saved states hold it, so it must never change.
  [[nodiscard]] virtual uint64_t fingerprint() const = 0;

  [[nodiscard]] virtual std::vector<Damage> damage() const { return {}; }
  [[nodiscard]] virtual std::vector<std::string> warnings() const;
  // What is true of exactly these rows in this order, and a pack of them should keep.
  [[nodiscard]] virtual PackMetadata metadata() const { return {}; }

  [[nodiscard]] virtual Traits traits() const { return {}; }

  // The GPU that its rows are cached on, and that its batches go to.
  [[nodiscard]] virtual std::optional<int> device() const { return std::nullopt; }

  // How many consecutive rows one reader should take, where starting anew is costly.
  [[nodiscard]] virtual uint64_t RunRows() const { return 1; }

  // As Dataset::Splits(). By default, slices of equal row counts.
  [[nodiscard]] virtual std::vector<std::shared_ptr<const Table>> Split(uint64_t count) const;

  // The same rows as `schema`, or as those of its columns that are listed. By default the files are
  // opened again. Throws UsageError.
  [[nodiscard]] virtual std::shared_ptr<const Table> WithColumns(
      std::optional<std::vector<std::string>> columns, Schema schema) const;

  // All rows in order, if that spares a pass over the files that rows() would make; else empty.
  [[nodiscard]] virtual TaskSource<Batch> Stream(BatchLimits /*limits*/) const { return {}; }

  // The same where even schema() would make that pass: each batch has the schema of the rows up to
  // a little past it.
  [[nodiscard]] virtual TaskSource<Batch> StreamAsFound(uint64_t /*rows*/) const { return {}; }

  // The same rows as unparsed payloads, if they are those and nothing else; else null.
  [[nodiscard]] virtual std::shared_ptr<const Table> Payloads() const { return nullptr; }

  // For record files: throws DataError if only some of the surveyed records are Examples, or a
  // feature changes kind.
  virtual void CheckPayloads(const Survey& /*survey*/) const {}

  // Appends what stands between the opened files and this table, for ApplyViews().
  virtual void SaveViews(Buffer& /*out*/) const {}
};

}  // namespace internal

using internal::Table;

}  // namespace headrace
