// JSON Lines, with an object for each row.
#pragma once

#include "formats/format.h"

namespace headrace {

extern const Format kJsonLinesFormat;

}  // namespace headrace
