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

// Converts the files at `sources`: anything that Dataset::Open() takes. Rows of JSON Lines are
// held, uncompressed, in an unnamed temporary file beside `destination` until their schema is
// known. If one folder has files of several splits and the options name none, all are read, with a
// warning.
std::vector<std::filesystem::path> Convert(const std::vector<std::filesystem::path>& sources,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options = {},
                                           const OpenOptions& open_options = {});

}  // namespace headrace
