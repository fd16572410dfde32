// The table of formats, and choosing among them.
#pragma once

#include "formats/format.h"
#include "headrace/dataset.h"

namespace headrace {

std::span<const Format* const> Formats();

// Lists the names of the formats that `accepts` is true of, for a message.
std::string FormatNames(bool (*accepts)(const Format& format));

// Returns the format of that name. Throws UsageError.
const Format& FindFormat(std::string_view name);

// Returns the format that a file's extension stands for, before any .gz or .zst; or null.
const Format* FormatByName(const std::filesystem::path& path);

// Returns a warning for a RecordWriter that is given `path` and no format, if the name stands for a
// format that it does not write. Otherwise the result is empty.
std::string WarnOfRecordFileName(const std::filesystem::path& path);

// Returns the format to write. Throws UsageError, also for options that do not go with it.
const Format& FormatToWrite(const std::filesystem::path& path, const ConvertOptions& options);

// Returns the format that the options name, or else the one that the files' bytes show. The options
// then name it.
const Format& ChooseFormat(Opening& opening);

// Opens the files in the format that ChooseFormat() gives.
TablePtr OpenTable(Opening opening);

// Opens as Dataset::Open() does, but reads now the formats that would go through the cache folder.
// It first checks the rest of the conversion, which would otherwise fail only after that.
Dataset OpenToConvert(const std::vector<std::filesystem::path>& paths, const OpenOptions& options,
                      const std::filesystem::path& destination, const ConvertOptions& conversion);

}  // namespace headrace
