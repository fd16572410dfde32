// What a format must say of itself. A new format is a folder here that defines a Format, and a
// row in dataset/formats.cc.
#pragma once

#include <array>

#include "formats/verdict.h"
#include "headrace/convert_options.h"
#include "io/outputs.h"
#include "records/framing.h"
#include "streams/decompress.h"
#include "table/file_table.h"

namespace headrace {

enum class IndexKind : uint8_t { kSidecar, kDali, kMxnet };

// What is intact of a damaged file.
struct Salvaged {
  TablePtr rows;
  std::string compression{};  // as ConvertOptions::compression, for the repaired file
  std::vector<std::string> warnings{};
  // If set, this writes the repaired file, in place of a conversion of `rows`.
  std::function<void()> write{};
};

// For a format whose files must be read through before they can be split: lets other processes make
// that pass, a file each. SplitPlan describes the three steps.
struct SplitJobs {
  // Each job starts with an Opening, which `run` gets already read.
  std::vector<std::string> (*list)(const Opening& opening, uint64_t splits, uint64_t cores);
  std::string (*run)(Opening opening, ByteCursor& rest);
  Tables (*finish)(const Opening& opening, uint64_t splits, std::span<const std::string> reports,
                   std::vector<std::string>& warnings);
};

// The functions that do not apply to a format are null.
struct Format {
  // Whether the path's extension, before any .gz or .zst and in any letter case, is one of
  // `extensions`.
  [[nodiscard]] bool Names(const std::filesystem::path& path) const;

  std::string_view name;
  std::array<std::string_view, 3> extensions{};
  bool is_default = false;     // taken for a file whose bytes and name show no format
  bool opens_folders = false;  // takes Opening::folders in place of files
  // Those that it can be written with. A format that has any is also looked for in compressed data.
  Compressions compressions = Compressions::kNone;
  bool reads_zstd = false;       // is also looked for within zstd data
  bool is_nested = false;        // takes OpenOptions::as_json, and columns in the names of folders
  bool has_codec = false;        // takes ConvertOptions::codec
  bool writes_examples = false;  // stores rows as tf.train.Examples, as RecordWriter does

  // Tells whether a file is of this format. `head` is its first bytes, decompressed.
  bool (*recognizes)(const FileSource& file, ByteSpan head);
  // Says why a file that no format recognized is not of this one, when its name or the default
  // points here. Returns nothing to take the file all the same, so that reading it finds the fault.
  // It throws the error if the file is surely not a damaged one of this format.
  std::optional<DataError> (*diagnose)(const FileSource& file, ByteSpan head,
                                       Compression compression) = nullptr;
  // Throws UsageError if a library that the format needs is not there.
  void (*load_library)() = nullptr;

  TablePtr (*open)(Opening opening) = nullptr;
  // Makes a table again from the rest of what FileTable::Save() wrote. It goes with `open`.
  TablePtr (*restore)(Opening opening, ByteCursor& state) = nullptr;
  // If set, a conversion reads the files into a Spool with this, and so leaves nothing in the
  // cache. Unlike `open`, it applies OpenOptions::casts. It returns null for files that are better
  // opened.
  TablePtr (*spool)(const Opening& opening, const std::filesystem::path& destination) = nullptr;
  void (*write)(const Table& rows, const std::filesystem::path& path, const ConvertOptions& options,
                Outputs& outputs) = nullptr;

  // Checks one file, opened to skip damage. Without this function, the file's rows are read.
  void (*verify)(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) = nullptr;
  // Throws DataError if files that each passed do not fit together. `survey` joins theirs.
  void (*verify_together)(const Opening& opening, const Survey& survey) = nullptr;
  // Finds what `repair` should write of one file, opened to skip damage.
  Salvaged (*salvage)(const Opening& opening, const std::filesystem::path& destination) = nullptr;
  // Writes an index beside one of the files, and returns its path.
  std::filesystem::path (*index)(const Opening& opening, size_t file, IndexKind kind,
                                 unsigned threads, ProgressMeter& progress) = nullptr;
  const SplitJobs* split_jobs = nullptr;
};

// Implements Format::restore for a table that saves nothing but its opening.
template <TablePtr (*kOpen)(Opening)>
TablePtr ReopenOnly(Opening opening, ByteCursor& /*state*/) {
  if (opening.files.empty()) ThrowUnfitParts();
  return kOpen(std::move(opening));
}

// RecordIO and Megatron name their index alike. Throws UsageError if the index of `data` would
// replace that of its namesake with `other_extension`.
void CheckIdxIsFree(const std::filesystem::path& data, const char* other_extension);

// Throws UsageError if the options name a payload, for a format that has none.
void RefusePayload(const Opening& opening);

// Throws the UsageError for a kind of index that the opened format does not have.
[[noreturn]] void RefuseIndex(const Opening& opening);

}  // namespace headrace
