// Arrow's IPC streams and files, which the lent ArrowLibrary finds the buffers of.
#pragma once

#include "formats/format.h"

namespace headrace {

extern const Format kArrowFormat;

}  // namespace headrace
