// JPEG files, by libjpeg-turbo.
#pragma once

#include <memory>
#include <string>

#include "image/reader.h"

namespace headrace {

// Reads the file's header. Throws DataError.
std::unique_ptr<ImageReader> OpenJpeg(ByteSpan file);

// Encodes pixels that have no gaps between their rows.
std::string EncodeJpeg(RgbView pixels, int quality);

}  // namespace headrace
