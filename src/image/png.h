// PNG files, by libpng.
#pragma once

#include <memory>
#include <string>

#include "image/reader.h"

namespace headrace {

// Reads the file's header. Throws DataError.
std::unique_ptr<ImageReader> OpenPng(ByteSpan file);

// Encodes gray, RGB or RGBA pixels, whichever the number of bytes shows.
std::string EncodePng(ByteSpan pixels, Dimensions dimensions);

}  // namespace headrace
