#pragma once

#include "io/file_source.h"
#include "records/framing.h"
#include "streams/decompress.h"

namespace headrace {

// Detects a record file's compression from its bytes. A TFRecord's own header is tested first,
// since it can start like gzip.
Compression DetectCompression(const std::shared_ptr<const FileSource>& file,
                              Compressions possible = Compressions::kAny);

}  // namespace headrace
