// The core has no reader of Parquet or of Arrow's files. The host program lends one: the Python
// package lends pyarrow.
#pragma once

#include <functional>
#include <memory>

#include "arrow/types.h"
#include "formats/spool/parts.h"
#include "headrace/sink.h"

namespace headrace {

struct LentBatch {
  std::shared_ptr<const ArrowSchema> schema;
  arrow::Owned<ArrowArray> array;  // a struct of columns, whose buffers fit their lengths
  uint64_t size = 0;               // in memory
  double share = 0;                // the part of the file that it stands for
};

// Returns the next batch of a file, or null at its end. The first has every column and no rows.
using LentBatches = std::function<std::shared_ptr<const LentBatch>()>;

// Methods, and the functions that they return, work on any thread. They throw DataError if the
// library refuses.
class ArrowLibrary {
 public:
  virtual ~ArrowLibrary() = default;

  // Loads the library, before any other method is called. Throws UsageError if the library is not
  // installed.
  virtual void Load() const = 0;

  // The batches after the first have only the top-level fields that `wanted` accepts.
  [[nodiscard]] virtual LentBatches ReadParquet(std::shared_ptr<const Source> file,
                                                ColumnFilter wanted) const = 0;
  [[nodiscard]] virtual LentBatches ReadIpc(std::shared_ptr<const Source> file) const = 0;
  // Gives batches whose buffers lie in the memory() of `file`, which must outlive them. There are
  // none, not even the first, if the file is compressed.
  [[nodiscard]] virtual LentBatches FindIpcBatches(std::shared_ptr<const Source> file) const = 0;

  // Writes a row group for each batch that `next` gives. The first has no rows.
  virtual void WriteParquet(const std::function<std::optional<Batch>()>& next,
                            Sink& sink) const = 0;
};

// `library` must last as long as the process.
void LendArrowLibrary(const ArrowLibrary* library);

// Loads the library. Throws UsageError if there is none.
void LoadArrowLibrary();
// Returns the library, which must have been loaded.
const ArrowLibrary& LentArrowLibrary();

// Joins the batches of a file of `size` bytes into parts, as PartFormat::read does.
PartSource PartsOfBatches(LentBatches batches, uint64_t size, ProgressMeter* meter);

}  // namespace headrace
