// Opening an image: a file in any format that we decode, or pixels that are decoded already.
#pragma once

#include <memory>
#include <string_view>

#include "image/reader.h"

namespace headrace {

// Returns the name of the image format that a file's first bytes show, such as "JPEG", or "".
std::string_view ImageFormatName(ByteSpan file);

// Reads the header of a JPEG, PNG or WebP file. Throws DataError for any other file, for a damaged
// header, and for an image that is over the limits, before any memory is taken for its pixels.
std::unique_ptr<ImageReader> OpenImage(ByteSpan file);

// Opens pixels of 1, 3 or 4 bytes each, which lie row by row in a Buffer. A fourth byte is alpha,
// and is dropped. Throws DataError if there are no pixels, or too many.
std::unique_ptr<ImageReader> OpenPixels(const uint8_t* pixels, Dimensions size, size_t channels);

}  // namespace headrace
