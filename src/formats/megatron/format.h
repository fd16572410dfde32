// Megatron's .bin and .idx.
#pragma once

#include "formats/format.h"

namespace headrace {

extern const Format kMegatronFormat;

}  // namespace headrace
