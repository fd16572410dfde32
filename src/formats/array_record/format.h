// ArrayRecord files, which are only read.
#pragma once

#include "formats/format.h"

namespace headrace {

extern const Format kArrayRecordFormat;

}  // namespace headrace
