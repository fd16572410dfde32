// TFRecord, RecordIO and WebDataset, which differ in how they frame their records.
#pragma once

#include "formats/format.h"

namespace headrace {

extern const Format kTfRecordFormat;
extern const Format kRecordIoFormat;
extern const Format kWebDatasetFormat;

}  // namespace headrace
