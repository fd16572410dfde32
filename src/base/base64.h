#pragma once

#include <string>
#include <string_view>

#include "headrace/buffer.h"

namespace headrace {

// Appends `bytes` to `out` as base64, in the standard alphabet and with padding.
void AppendBase64(ByteSpan bytes, std::string& out);
// Returns whether `text` is standard, padded base64.
bool IsBase64(std::string_view text);

// Decodes `text`, which must pass IsBase64(), and appends it to `out`.
void DecodeBase64(std::string_view text, Buffer& out);

}  // namespace headrace
