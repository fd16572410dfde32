#pragma once

#include <string>
#include <string_view>

#include "headrace/buffer.h"

namespace headrace {

// Appends `bytes` to `out` as base64, in the standard alphabet and with padding.
void AppendBase64(ByteSpan bytes, std::string& out);
// Decodes `text` and appends it to `out`. Returns false unless it is standard, padded base64.
bool TryDecodeBase64(std::string_view text, Buffer& out);

}  // namespace headrace
