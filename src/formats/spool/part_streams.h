// Reading the files of a PartFormat in order, at once and with no pack. Each function implements
// the method of RecordAccess that it is named for.
#pragma once

#include "formats/spool/parts.h"

namespace headrace {

// The options of `opening` must give a schema.
TaskSource<Batch> StreamParts(const PartFormat& format, const Opening& opening, BatchLimits limits);

TaskSource<Batch> StreamPartsAsFound(const PartFormat& format, const Opening& opening);

}  // namespace headrace
