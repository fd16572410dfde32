// What every kind of data set implements, be it files of some format or a view of other tables.
#pragma once

#include <memory>

#include "base/pipeline.h"
#include "open/opening.h"
#include "pack/format.h"
#include "table/reader.h"

namespace headrace {

namespace internal {
class Table;
}
using internal::Table;
using TablePtr = std::shared_ptr<const Table>;
using Tables = std::vector<TablePtr>;

class FileTable;
class ProgressMeter;

// The facts about a table that are known when it is made. A view starts from those of its bases.
struct Traits {
  ThreadCount threads{};
  bool may_map = true;  // as OpenOptions::mmap
  // The GPU that the rows are cached on, and that batches go to.
  std::optional<int> device{};
  // Whether readers of different epochs may give different values.
  bool changes_with_epoch = false;
  // Whether they may even give other rows of the files. Nothing that was found out about a row in
  // one epoch, such as its length, then holds in the next.
  bool moves_with_epoch = false;
  // The names of the classes that the labels stand for, or null if they are not known.
  std::shared_ptr<const std::vector<std::string>> classes{};
  // Whether several consecutive rows may be the sentences of one document.
  bool has_sentences = false;
  // If a mix leaves the same rows of a source out of every epoch, the warning that says so.
  std::string omission{};
  // What views have to say of themselves. FileTable::warnings() has what the files have to say.
  std::vector<std::string> warnings{};
};

// The bytes from which another process makes a table again. Each table appends the entries of its
// bases and then its own, so the entries are read in order onto a stack.
struct Recipe {
  // The first byte of a FileTable's entry. A view's entry starts with its ViewKind.
  static constexpr uint8_t kFiles = 0xff;

  // A key is only hashed, to tell whether a cache is current. It leaves out what changes no row.
  bool is_key = false;
  Buffer bytes{};
};

// A batch ends with the row that reaches either limit.
struct BatchLimits {
  uint64_t rows = UINT64_MAX;
  uint64_t bytes = UINT64_MAX;        // as TableReader::Measure() counts them
  ProgressMeter* progress = nullptr;  // if set, a stream tells it of the bytes read
};

// What a table over record files offers beyond rows by number. This base class offers nothing.
class RecordAccess {
 public:
  virtual ~RecordAccess() = default;

  // Returns all rows in order, if that spares the pass over the files that rows() would make.
  // Otherwise the source is empty.
  [[nodiscard]] virtual TaskSource<Batch> Stream(BatchLimits /*limits*/) const { return {}; }

  // Returns rows in order where even schema() would make that pass, or else an empty source. Each
  // batch has the schema of the rows up to a little past it. The caller wants only `rows` rows.
  [[nodiscard]] virtual TaskSource<Batch> StreamAsFound(uint64_t /*rows*/) const { return {}; }

  // Returns the same rows as unparsed payloads, if the rows hold just what those do; else null.
  [[nodiscard]] virtual TablePtr Payloads() const { return nullptr; }
};

namespace internal {

// Rows by number. A table is immutable, apart from what it finds out on first use, and is safe on
// many threads. Derive from FileTable for a format, and from View for anything else.
class Table : public std::enable_shared_from_this<Table> {
 public:
  virtual ~Table() = default;

  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] unsigned threads() const { return traits_.threads.count(); }

  [[nodiscard]] virtual uint64_t rows() const = 0;
  [[nodiscard]] virtual const std::shared_ptr<const Schema>& schema() const = 0;

  // Makes a reader of the rows as they are in `epoch`. Loaders give their own epoch, and all else
  // gives 0. The row count and the schema are the same in every epoch.
  [[nodiscard]] virtual std::unique_ptr<TableReader> NewReader(uint64_t epoch) const = 0;

  // Tells these rows, in this order, from others, wherever their files lie and whichever columns
  // are read. A cache has its source's. Saved states hold it, so it must never change.
  [[nodiscard]] virtual uint64_t fingerprint() const = 0;

  // Appends the entries from which this table is made again.
  virtual void Save(Recipe& recipe) const = 0;

  // Returns the same rows as `schema`, or as those of its columns that are listed. Throws
  // UsageError.
  [[nodiscard]] virtual TablePtr WithColumns(std::optional<std::vector<std::string>> columns,
                                             Schema schema) const = 0;

  // Lists the tables over files that the rows come from. They live as long as this table does.
  [[nodiscard]] virtual std::vector<const FileTable*> sources() const = 0;

  // How many consecutive rows one reader should take, where starting anew is costly.
  [[nodiscard]] virtual uint64_t RunRows() const { return 1; }

  // What is true of exactly these rows in this order, and a pack of them should keep.
  [[nodiscard]] virtual PackMetadata metadata() const { return {}; }

  // Cuts the rows into `count` tables for Dataset::Splits(). Returns none if slices would do.
  [[nodiscard]] virtual Tables Split(uint64_t /*count*/) const { return {}; }

  [[nodiscard]] virtual const RecordAccess& records() const {
    static const RecordAccess kNone;
    return kNone;
  }

 protected:
  explicit Table(Traits traits) : traits_(std::move(traits)) {}

  // Only a constructor may change the traits.
  [[nodiscard]] Traits& own_traits() { return traits_; }

 private:
  Traits traits_;
};

}  // namespace internal
}  // namespace headrace
