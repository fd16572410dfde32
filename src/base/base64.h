#pragma once

#include <string>

#include "headrace/buffer.h"

namespace headrace {

// In the standard alphabet, with padding.
void AppendBase64(ByteSpan bytes, std::string& out);

}  // namespace headrace
