// Files as one table of rows.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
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
#include "headrace/view_options.h"

namespace headrace {

namespace internal {
class Table;
}

// A cheap handle: copies share their files and index. Methods may run on many threads at once, and
// those that read throw IoError or DataError. The first one that needs the row count or schema of
// record files reads them through once, unless their index is cached.
class Dataset {
 public:
  // Opens the files at `paths`. Each path is a file, a folder, a glob, a brace pattern, `name@N` or
  // a Megatron prefix. The paths keep their order, and each is expanded in sorted order. Checks
  // that the files exist and are of one known format.
  static Dataset Open(const std::vector<std::filesystem::path>& paths,
                      const OpenOptions& options = {});

  // Returns `length` rows drawn from `datasets` in the proportions of `weights`. By default
  // `length` is the sum of their sizes. The sources take turns evenly, each in its own order, and
  // one that runs out starts again. Throws UsageError unless they have the same columns and dtypes.
  static Dataset Mix(const std::vector<Dataset>& datasets, std::span<const double> weights,
                     std::optional<uint64_t> length = {}, uint64_t seed = 0,
                     const MixOptions& options = {});

  // Returns the rows of `datasets`, one after another. Throws UsageError as Mix() does.
  static Dataset Concat(const std::vector<Dataset>& datasets);

  explicit Dataset(std::shared_ptr<const internal::Table> table);

  [[nodiscard]] uint64_t size() const;
  [[nodiscard]] const Schema& schema() const;
  // Describes the underlying files in full, even if this data set is a view of some of their rows.
  [[nodiscard]] DatasetInfo Describe() const;
  // Returns the byte ranges that OpenOptions::skip_damage left out of the files.
  [[nodiscard]] std::vector<Damage> damage() const;
  // Returns the warnings so far, such as a gap in a numbered set of shards.
  [[nodiscard]] std::vector<std::string> warnings() const;

  // Returns the names of the classes by label, for class folders, TFDS and Hugging Face data with a
  // ClassLabel, and packs that were made from those. Otherwise it returns nothing.
  [[nodiscard]] std::optional<std::vector<std::string>> classes() const;

  // Reads the listed rows, which may repeat, as one batch. Throws IndexError.
  [[nodiscard]] Batch Take(std::span<const uint64_t> rows) const;

  // Reads one column of all rows. Throws KeyError.
  [[nodiscard]] Column ReadColumn(std::string_view name) const;

  // Streams all rows in order, in batches of a few megabytes. If OpenOptions gave a schema or the
  // raw payload, the scan starts at once and needs no index.
  [[nodiscard]] BatchStream Scan() const;

  // Return a lazy view: Slice() of the rows start, start + step, ..., and Select() of the listed
  // rows. Both throw IndexError.
  [[nodiscard]] Dataset Slice(uint64_t start, uint64_t count, int64_t step = 1) const;
  [[nodiscard]] Dataset Select(std::vector<uint64_t> rows) const;

  // Returns a lazy view of all rows in a fixed random order, which takes no memory.
  [[nodiscard]] Dataset Shuffle(uint64_t seed = 0) const;

  // Returns a lazy view of `length` rows, by default size(), drawn with replacement in proportion
  // to `weights`. Each epoch draws anew. Throws UsageError.
  [[nodiscard]] Dataset Sample(std::span<const double> weights, std::optional<uint64_t> length = {},
                               uint64_t seed = 0) const;

  // Returns the training rows, and then the test rows, each in a random order. With `by`, rows
  // keep their order, and the side of each depends only on `seed` and its value in that column.
  // The test side's size is then approximate. Throws UsageError.
  [[nodiscard]] std::pair<Dataset, Dataset> TrainTestSplit(
      TestSize test_size, uint64_t seed = 0, std::optional<std::string_view> by = {}) const;

  // Reads all rows now, and returns a view of those that `test` gives true for. It is called on
  // this thread with batches in order, which have only `columns` if those are given.
  [[nodiscard]] Dataset Filter(const std::function<std::vector<bool>(const Batch&)>& test,
                               std::optional<std::vector<std::string>> columns = {}) const;

  // Writes what `function` makes of each batch to a pack at `destination`, and opens that. The
  // function runs on several threads at once. Its results may have any number of rows, but must
  // all have the same columns. The pack appears only once it is whole. Throws UsageError.
  [[nodiscard]] Dataset Map(const std::function<Batch(const Batch&)>& function,
                            const std::filesystem::path& destination,
                            uint64_t batch_size = 1000) const;

  // Returns a lazy view of windows over a numeric column whose rows are joined end to end. A window
  // of `length` values starts every `stride` values (by default `length`); the tail is dropped. The
  // view has that column, with a fixed shape, and "document_starts": the positions in the window
  // where documents begin. Each row is one document, unless `document` names a column: then
  // consecutive rows with the same value in that column are one document. Throws UsageError.
  [[nodiscard]] Dataset Windows(std::string_view column, uint64_t length,
                                std::optional<uint64_t> stride = {},
                                std::optional<std::string_view> document = {}) const;

  // The same, over columns whose lists are equally long in each row.
  [[nodiscard]] Dataset Windows(const std::vector<std::string>& columns, uint64_t length,
                                const WindowOptions& options) const;

  // Returns a lazy view in which whole rows are fitted into rows of `length` values, by best fit in
  // decreasing length. `columns` have lists of numbers, equally long in each row, which are
  // measured now. The view has those columns, int32 "position_ids" (from 0 in each piece), int32
  // "segment_ids" (from 1, and 0 at padding), and "rows": each piece's row here. Throws UsageError.
  [[nodiscard]] Dataset PackSequences(const std::vector<std::string>& columns, uint64_t length,
                                      const PackingOptions& options = {}) const;

  // Returns a lazy view with a row for each step of each episode. A column with `offsets` gets a
  // leading dimension for those steps, which are clamped to the episode, and a bool column
  // NAME_mask that is true where the step is real. Each row here is an episode, whose lists have a
  // value for each step. With `episode`, each row is a step, and each run of equal values in that
  // column is an episode. Throws UsageError.
  [[nodiscard]] Dataset Steps(const StepOffsets& offsets,
                              const std::optional<std::string>& episode = {}) const;

  // Returns a lazy view in which `column` holds pixels. The column has JPEG, PNG or WebP files,
  // uint8 pixels, or a list of either, whose frames then share one crop and flip. Throws
  // UsageError.
  [[nodiscard]] Dataset Images(std::string_view column, const ImageOptions& options = {}) const;

  // Returns this data set as it is in `epoch`, whichever epoch reads it. Random crops and flips,
  // samples and mixes that advance change with a Loader's epoch. Everything else reads epoch 0.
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

  // Returns a view in which each column that `names` has as a key is called by its value. Throws
  // UsageError.
  [[nodiscard]] Dataset Rename(const std::map<std::string, std::string>& names) const;

  // Return a view with the columns of `added` after this one's. A batch is copied into a pack in
  // RAM. Both throw UsageError unless the row counts are equal and the names distinct.
  [[nodiscard]] Dataset Join(const Dataset& added) const;
  [[nodiscard]] Dataset Join(const Batch& added) const;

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
