// Writes a data set to files of any supported format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "headrace/convert_options.h"
#include "headrace/dataset.h"

namespace headrace {

// Writes every row of `source`, in bounded memory, and returns the data files made. The files get
// their final names only once all are complete; if this throws, existing files of those names are
// unchanged. Between record formats, payloads are copied as they are unless columns or types were
// chosen.
std::vector<std::filesystem::path> Convert(const Dataset& source,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options = {});

// Converts the files at `sources`: anything that Dataset::Open() takes, or JSON Lines or .npy. Rows
// of the last two are held, uncompressed, in an unnamed temporary file beside `destination` until
// their schema is known.
std::vector<std::filesystem::path> Convert(const std::vector<std::filesystem::path>& sources,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options = {},
                                           const OpenOptions& open_options = {});

}  // namespace headrace
