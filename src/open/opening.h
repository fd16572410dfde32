// What a caller asked to open, checked and with its paths resolved. It is the same for every
// format: what only one format needs belongs to that format's table.
#pragma once

#include <memory>
#include <vector>

#include "base/byte_cursor.h"
#include "column/choice.h"
#include "column/summary.h"
#include "headrace/error.h"
#include "headrace/open_options.h"
#include "io/file_source.h"
#include "open/discovery.h"

namespace headrace {

// How many threads work on some data. The default is found at each use, since launchers set their
// variables and the process's cores after the data may have been opened.
struct ThreadCount {
  [[nodiscard]] unsigned count() const;
  // The count for data that is made of this data and `other`: it serves the one that needs more.
  [[nodiscard]] ThreadCount With(ThreadCount other) const {
    return {std::max(chosen, other.chosen), std::max(least_default, other.least_default)};
  }

  unsigned chosen = 0;         // by the caller, or 0
  unsigned least_default = 1;  // a floor under the default; 0 if the default does not apply
};

struct Opening {
  // Opens the files. Throws UsageError for options that contradict themselves, and IoError.
  Opening(const Discovery& found, OpenOptions given);

  [[nodiscard]] ThreadCount thread_count() const;
  [[nodiscard]] unsigned threads() const { return thread_count().count(); }
  // The total size of the files.
  [[nodiscard]] uint64_t bytes() const;

  // Whether the options leave the stored columns as they are.
  [[nodiscard]] bool takes_all() const {
    return !options.columns && !options.schema && options.defaults.empty();
  }

  // Returns a test that accepts the names of the columns that the options ask for.
  [[nodiscard]] ColumnFilter Filter() const;

  // Returns the columns to serve, given those in the files. If the options have a schema, `stored`
  // only serves to catch a mistyped name. Throws UsageError.
  [[nodiscard]] Schema Choose(const Schema& stored) const;

  // Returns the summaries of the columns that `chosen` names, in its order.
  static std::vector<ColumnSummary> Summaries(const std::vector<ColumnSummary>& stored,
                                              const Schema& chosen);

  // Returns the choice that the options make among the fields of a source that may nest them.
  [[nodiscard]] ColumnChoice Choice() const;

  // Returns an opening of only some of the files, with no warnings.
  [[nodiscard]] Opening WithFiles(Range kept) const;

  void AppendTo(Buffer& out) const;
  // Opens again what AppendTo() described. Throws DataError if a file has changed since.
  static Opening Read(ByteCursor& in);

  std::vector<std::shared_ptr<const FileSource>> files;
  std::vector<std::filesystem::path> folders;  // as in Discovery
  Manifest manifest;
  OpenOptions options;
  std::vector<std::string> warnings;
  // If damage is skipped and the format is only a guess, the error that opening would have thrown.
  std::optional<DataError> detection_error;
};

// Throws the DataError for serialized parts that contradict each other.
[[noreturn]] void ThrowUnfitParts();

}  // namespace headrace
