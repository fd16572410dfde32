// WebP files, by libwebp.
#pragma once

#include <memory>

#include "image/reader.h"

namespace headrace {

// Reads the file's header. Throws DataError.
std::unique_ptr<ImageReader> OpenWebp(ByteSpan file);

}  // namespace headrace
