// Files of raw tokens, as nanoGPT, llm.c, OLMo and datatrove write them.
#pragma once

#include "formats/format.h"

namespace headrace {

extern const Format kTokensFormat;

}  // namespace headrace
