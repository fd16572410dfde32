#pragma once

#include <string>
#include <string_view>

#include "headrace/buffer.h"

namespace headrace {

// In the standard alphabet, with padding.
void AppendBase64(ByteSpan bytes, std::string& out);
// The reverse. Returns false if `text` is not just that.
bool TryDecodeBase64(std::string_view text, Buffer& out);

}  // namespace headrace
