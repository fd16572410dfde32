// The table of formats. A new one is a file that defines these functions, and a row in formats.cc.
#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "dataset/opening.h"
#include "dataset/table.h"
#include "headrace/convert.h"
#include "io/outputs.h"

namespace headrace {

enum class IndexKind : uint8_t;
struct FileVerdict;
struct Repaired;

// The functions that do not apply are null.
struct Format {
  std::string_view name;
  std::array<std::string_view, 3> extensions{};
  bool has_idx = false;  // may have one, at IdxPath()

  // `head` is the file's first bytes.
  bool (*recognizes)(const FileSource& file, ByteSpan head);
  std::shared_ptr<const Table> (*open)(Opening opening) = nullptr;
  // In place of `open`, for files that are only converted: reads them into a Spool.
  Dataset (*spool)(const Opening& opening, const std::filesystem::path& destination) = nullptr;
  void (*write)(const Table& rows, const std::filesystem::path& path, const ConvertOptions& options,
                Outputs& outputs) = nullptr;

  // These take an opening of one file that skips damage. With no `verify`, its rows are read.
  void (*verify)(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) = nullptr;
  Repaired (*repair)(const Opening& opening, const std::filesystem::path& destination) = nullptr;
  // Writes an index beside one of the files, and returns its path.
  std::filesystem::path (*index)(const Opening& opening, size_t file, IndexKind kind,
                                 unsigned threads, ProgressMeter& progress) = nullptr;
};

// Each holds a few batches, so the cap bounds a conversion's memory on any machine. More would
// only wait for the disk.
inline unsigned ConvertingThreads(const Opening& opening) {
  return std::min(opening.threads(), 4U);
}
inline unsigned WritingThreads(const Table& table) { return ConvertingThreads(table.opening()); }

std::span<const Format> Formats();

// Throws UsageError.
const Format& FindFormat(std::string_view name);

// The one that a file's extension stands for, before any .gz; or null.
const Format* FormatByName(const std::filesystem::path& path);

// A warning for a RecordWriter that is given `path` and no format, if the name stands for a format
// that it does not write; else empty.
std::string WarnOfRecordFileName(const std::filesystem::path& path);

// The one to write. Throws UsageError, also for options that do not go with it.
const Format& FormatToWrite(const std::filesystem::path& path, const ConvertOptions& options);

// The one that the options name, or else that the files' bytes show. The options then name it.
const Format& ChooseFormat(Opening& opening);

// Opens the files in that format.
std::shared_ptr<const Table> OpenTable(Opening opening);

// As Dataset::Open(), but it also takes the formats that are only converted, and reads those now.
// It first checks the rest of the conversion, which would otherwise fail only after that.
Dataset OpenToConvert(const std::vector<std::filesystem::path>& paths, const OpenOptions& options,
                      const std::filesystem::path& destination, const ConvertOptions& conversion);

}  // namespace headrace
