// Parquet files, which the lent ArrowLibrary reads and writes.
#pragma once

#include "formats/format.h"

namespace headrace {

extern const Format kParquetFormat;

}  // namespace headrace
