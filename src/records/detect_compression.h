#pragma once

#include "io/decompress.h"

namespace headrace {

// Found from the bytes. A TFRecord's own header is tested first, since it can start like gzip.
Compression DetectCompression(const std::shared_ptr<const Source>& file);

}  // namespace headrace
