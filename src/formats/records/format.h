// TFRecord and RecordIO, which differ only in how they frame their records.
#pragma once

#include "formats/format.h"

namespace headrace {

extern const Format kTfRecordFormat;
extern const Format kRecordIoFormat;

}  // namespace headrace
