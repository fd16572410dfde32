// NumPy's .npy as a row of the table of formats.
#pragma once

#include "dataset/formats.h"

namespace headrace {

bool IsNpy(const FileSource& file, ByteSpan head);
Dataset SpoolNpy(const Opening& opening, const std::filesystem::path& destination);

}  // namespace headrace
