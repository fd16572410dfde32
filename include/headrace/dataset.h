// Files as one table of rows.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "headrace/batch.h"
#include "headrace/batch_stream.h"
#include "headrace/dataset_info.h"
#include "headrace/error.h"
#include "headrace/image_options.h"
#include "headrace/open_options.h"
#include "headrace/schema.h"

namespace headrace {

namespace internal {
class Table;
}

// A cheap handle: copies share their files and index. Methods may run on many threads at once, and
// those that read throw IoError or DataError. The first one that needs the row count or schema of
// record files reads them through once, unless their index is cached.
class Dataset {
 public:
  // Opens the files at `paths`. Each path is a file, a folder, a glob, `name@N` or a Megatron
  // prefix. The paths keep their order, and each is expanded in sorted order. Checks that the files
  // exist and are of one known format.
  static Dataset Open(const std::vector<std::filesystem::path>& paths,
                      const OpenOptions& options = {});

  // Returns `length` rows drawn from `datasets` in the proportions of `weights`. By default
  // `length` is the sum of their sizes. The sources take turns evenly, each in its own order, and
  // one that runs out starts again. Throws UsageError unless they have the same columns and dtypes.
  static Dataset Mix(const std::vector<Dataset>& datasets, std::span<const double> weights,
                     std::optional<uint64_t> length = {}, uint64_t seed = 0);

  explicit Dataset(std::shared_ptr<const internal::Table> table);

  [[nodiscard]] uint64_t size() const;
  [[nodiscard]] const Schema& schema() const;
  // Describes the underlying files in full, even if this data set is a view of some of their rows.
  [[nodiscard]] DatasetInfo Describe() const;
  // Returns the byte ranges that OpenOptions::skip_damage left out of the files.
  [[nodiscard]] std::vector<Damage> damage() const;
  // Returns the warnings so far, such as a gap in a numbered set of shards.
  [[nodiscard]] std::vector<std::string> warnings() const;

  // Returns the names of the classes by label, for class folders, a TFDS folder with a ClassLabel,
  // and packs that were made from those. Otherwise it returns nothing.
  [[nodiscard]] std::optional<std::vector<std::string>> classes() const;

  // Reads the listed rows, which may repeat, as one batch. Throws IndexError.
  [[nodiscard]] Batch Take(std::span<const uint64_t> rows) const;

  // Streams all rows in order, in batches of a few megabytes. If OpenOptions gave a schema or the
  // raw payload, the scan starts at once and needs no index.
  [[nodiscard]] BatchStream Scan() const;

  // Return a lazy view: Slice() of the rows start, start + step, ..., and Select() of the listed
  // rows. Both throw IndexError.
  [[nodiscard]] Dataset Slice(uint64_t start, uint64_t count, int64_t step = 1) const;
  [[nodiscard]] Dataset Select(std::vector<uint64_t> rows) const;

  // Returns a lazy view of windows over a numeric column whose rows are joined end to end. A window
  // of `length` values starts every `stride` values (by default `length`); the tail is dropped. The
  // view has that column, with a fixed shape, and "document_starts": the positions in the window
  // where documents begin. Each row is one document, unless `document` names a column: then
  // consecutive rows with the same value in that column are one document. Throws UsageError.
  [[nodiscard]] Dataset Windows(std::string_view column, uint64_t length,
                                std::optional<uint64_t> stride = {},
                                std::optional<std::string_view> document = {}) const;

  // Returns a lazy view in which `column` holds pixels. The column has JPEG, PNG or WebP files,
  // uint8 pixels, or a list of either, whose frames then share one crop and flip. Throws
  // UsageError.
  [[nodiscard]] Dataset Images(std::string_view column, const ImageOptions& options = {}) const;

  // Returns this data set as it is in `epoch`, whichever epoch reads it. Random crops and flips
  // change with a Loader's epoch, and everything else reads epoch 0.
  [[nodiscard]] Dataset AtEpoch(uint64_t epoch) const;

  // Reads every row now, and returns a data set that serves them from a cache. `memory` is one of:
  // - "ram", for a pack in memory.
  // - A path, which has a "/" or a ".", for a pack file. Processes that name the same path build it
  //   once. A cache there of other rows, or of files that have changed, is replaced; any other file
  //   is a UsageError.
  // - "cuda" or "cuda:N", for a GPU. Take() and a Loader then give Batch::device_columns.
  [[nodiscard]] Dataset Cache(const std::string& memory) const;

  // Returns exactly `count` pieces, in order, that cover each row once; some may be empty. Record
  // files are cut by size, as dmlc cuts them, and each piece carries its offsets and the whole
  // set's schema, so that another process can read it with no index.
  [[nodiscard]] std::vector<Dataset> Splits(uint64_t count) const;

  // Returns a view of the same rows with other columns or types, given as in OpenOptions.
  [[nodiscard]] Dataset WithColumns(std::optional<std::vector<std::string>> columns,
                                    std::optional<Schema> schema = {}) const;

  // Returns bytes from which Deserialize() opens this data set again, in any process with the same
  // version of headrace.
  [[nodiscard]] std::string Serialize() const;
  static Dataset Deserialize(std::string_view serialized);

  [[nodiscard]] const std::shared_ptr<const internal::Table>& table() const { return table_; }

 private:
  struct Readers;

  std::shared_ptr<const internal::Table> table_;
  std::shared_ptr<Readers> readers_;
};

}  // namespace headrace
