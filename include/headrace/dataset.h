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
#include "headrace/error.h"
#include "headrace/schema.h"

namespace headrace {

namespace internal {
class Table;
}

struct OpenOptions {
  // The columns to read, in this order. All of them by default.
  std::optional<std::vector<std::string>> columns{};
  // The columns and their types, in place of those found in the files. Values are cast and
  // reshaped to fit, or else reading them throws DataError.
  std::optional<Schema> schema{};
  // What fills missing rows, by column name or glob. A name beats a glob; else the first wins.
  std::vector<std::pair<std::string, Default>> defaults{};
  // Of a TFDS folder. By default the only one whose files are there, or else "train".
  std::string split{};
  // What the paths in a .lst file are relative to. By default, its own folder.
  std::filesystem::path image_root{};
  // In record files and packs: leaves out what is damaged or cut short, instead of throwing. They
  // are read through once before any row is served, and damage that appears later still throws.
  bool skip_damage = false;
  // "tfrecord", "recordio", "megatron", "pack" or "images". Found from the bytes if empty.
  std::string format{};
  // "example", "sequence_example", "image" or "raw". Found from the bytes if empty.
  std::string payload{};
  // 0 means the usable cores, divided among the ranks on this machine.
  unsigned threads = 0;
  // Packs and indexes are mapped, so one that is cut while open raises SIGBUS. If false they are
  // read as record files are, which is slower, and that is a DataError.
  bool mmap = true;
};

// What the files of a data set hold.
struct DatasetInfo {
  std::string format;
  std::string payload;  // empty if the format has none
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t rows = 0;
  std::vector<ColumnSummary> columns{};
  std::vector<std::string> notes{};
  std::string compression{};
};

// Batches in a fixed order, prepared ahead on threads that stop when this is destroyed. One thread
// at a time may use it.
class BatchStream {
 public:
  explicit BatchStream(std::function<std::optional<Batch>()> next) : next_(std::move(next)) {}
  BatchStream(BatchStream&&) = default;
  BatchStream& operator=(BatchStream&&) = default;

  // Nothing at the end, or after it has thrown.
  std::optional<Batch> Next() { return next_(); }

 private:
  std::function<std::optional<Batch>()> next_;
};

// A cheap handle: copies share their files and index. Methods may run on many threads at once, and
// those that read throw IoError or DataError. The first one that needs the row count or schema of
// record files reads them through once, unless their index is cached.
class Dataset {
 public:
  // Each path is a file, a folder, a glob, `name@N` or a Megatron prefix. Their order is kept, and
  // each is expanded in sorted order. Checks that the files exist and are of one known format.
  static Dataset Open(const std::vector<std::filesystem::path>& paths,
                      const OpenOptions& options = {});

  // `length` rows, by default as many as all have, drawn from `datasets` in the proportions of
  // `weights`. The sources take turns evenly, each in its own order, and one that runs out starts
  // again. Throws UsageError unless they have the same columns and dtypes.
  static Dataset Mix(const std::vector<Dataset>& datasets, std::span<const double> weights,
                     std::optional<uint64_t> length = {}, uint64_t seed = 0);

  explicit Dataset(std::shared_ptr<const internal::Table> table);

  [[nodiscard]] uint64_t size() const;
  [[nodiscard]] const Schema& schema() const;
  // Of a view too, it describes the whole files.
  [[nodiscard]] DatasetInfo Describe() const;
  // What OpenOptions::skip_damage left out of the files.
  [[nodiscard]] std::vector<Damage> damage() const;
  // Doubts so far, such as a gap in a numbered set of shards.
  [[nodiscard]] std::vector<std::string> warnings() const;

  // `rows` may repeat. Throws IndexError.
  [[nodiscard]] Batch Take(std::span<const uint64_t> rows) const;

  // All rows in order, in batches of a few megabytes. With a schema or the raw payload given, this
  // starts at once and needs no index.
  [[nodiscard]] BatchStream Scan() const;

  // Lazy views: the rows start, start + step, ..., or those listed. They throw IndexError.
  [[nodiscard]] Dataset Slice(uint64_t start, uint64_t count, int64_t step = 1) const;
  [[nodiscard]] Dataset Select(std::vector<uint64_t> rows) const;

  // A lazy view of the runs of `length` values that start every `stride` (by default `length`) in
  // the joined rows of a column of numbers; the tail is dropped. It has that column, of a fixed
  // shape, and "document_starts": where in the window documents begin. Each row is a document,
  // unless `document` names a column: then each run of rows with one value there is. Throws
  // UsageError.
  [[nodiscard]] Dataset Windows(std::string_view column, uint64_t length,
                                std::optional<uint64_t> stride = {},
                                std::optional<std::string_view> document = {}) const;

  // The same rows, read now and kept as a pack: in "ram", or at a path, which has a "/" or a ".".
  // Processes that name the same path build it once. A cache there of other rows, or of files that
  // have changed, is replaced; any other file is a UsageError.
  // Or on "cuda" or "cuda:N", where Take() and a Loader then give Batch::device_columns.
  [[nodiscard]] Dataset Cache(const std::string& memory) const;

  // Exactly `count` pieces, in order, that cover each row once; some may be empty. Record files are
  // cut by size, as dmlc cuts them, and each piece carries its offsets and the whole set's schema,
  // so that another process can read it with no index.
  [[nodiscard]] std::vector<Dataset> Splits(uint64_t count) const;

  // The same rows with other columns or types: as in OpenOptions.
  [[nodiscard]] Dataset WithColumns(std::optional<std::vector<std::string>> columns,
                                    std::optional<Schema> schema = {}) const;

  // How to open this data set again, in another process with the same version of headrace.
  [[nodiscard]] std::string Serialize() const;
  static Dataset Deserialize(std::string_view serialized);

  [[nodiscard]] const std::shared_ptr<const internal::Table>& table() const { return table_; }

 private:
  struct Readers;

  std::shared_ptr<const internal::Table> table_;
  std::shared_ptr<Readers> readers_;
};

}  // namespace headrace
