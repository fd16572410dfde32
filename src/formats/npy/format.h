// NumPy's .npy files.
#pragma once

#include "formats/format.h"

namespace headrace {

extern const Format kNpyFormat;

}  // namespace headrace
