// What a caller asked to open, checked and with its paths resolved.
#pragma once

#include <memory>
#include <vector>

#include "base/byte_cursor.h"
#include "column/summary.h"
#include "dataset/discovery.h"
#include "dataset/record_file.h"
#include "headrace/dataset.h"
#include "payload/parser.h"

namespace headrace {

struct Opening {
  // Throws UsageError for options that contradict themselves, and IoError.
  Opening(const Discovery& found, OpenOptions given);

  [[nodiscard]] unsigned threads() const;
  [[nodiscard]] uint64_t bytes() const;

  // Whether the options leave the stored columns as they are.
  [[nodiscard]] bool takes_all() const {
    return keeps_payloads || (!options.columns && !options.schema && options.defaults.empty());
  }

  // Accepts the names of the columns that the options ask for.
  [[nodiscard]] ColumnFilter Filter() const;

  // The columns to serve, given those in the files. `stored` is ignored if there is a schema.
  // Throws UsageError.
  [[nodiscard]] Schema Choose(const Schema& stored) const;

  // Those of `stored` that `chosen` names, in its order.
  static std::vector<ColumnSummary> Summaries(const std::vector<ColumnSummary>& stored,
                                              const Schema& chosen);

  void AppendTo(Buffer& out) const;
  // Throws DataError if a file has changed since.
  static Opening Read(ByteCursor& in);

  std::vector<std::shared_ptr<const FileSource>> files;
  OpenOptions options;
  std::vector<std::string> warnings;
  // Where damage is skipped and the format is only a guess: what opening would otherwise say.
  std::optional<DataError> format_doubt;

  static constexpr std::string_view kRamName = "the cache in RAM";
  std::shared_ptr<const Source> pack_in_ram;  // in place of `files`; AppendTo() copies it whole

  std::vector<std::filesystem::path> class_folders;  // in place of `files`
  std::optional<uint64_t> listing;  // a hash of their images' paths, once they have been listed
  std::filesystem::path tfds_folder;
  Declarations declarations;
  std::vector<uint64_t> declared_records;  // for each file, or for none
  bool is_face_set = false;                // InsightFace's

  // A split has an extent for each of its files, and a schema that may be just the stored one.
  std::vector<Extent> extents;
  bool keeps_payloads = false;
};

}  // namespace headrace
