// The characters that a terminal obeys, or that reorder the text around them: C0, DEL, C1, the
// marks, embeddings, overrides and isolates of bidirectional text, and the line separators.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace headrace {

struct Control {
  char32_t code;
  size_t size;  // in UTF-8
};

// Returns the control character that `text` starts with, if any. `text` must not be empty.
inline std::optional<Control> LeadingControl(std::string_view text) {
  const auto byte = [&](size_t i) -> char32_t { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x20 || byte(0) == 0x7f) return Control{byte(0), 1};
  if (byte(0) < 0xc2 || text.size() < 2) return std::nullopt;
  if (byte(0) == 0xc2 && byte(1) >= 0x80 && byte(1) < 0xa0) return Control{byte(1), 2};
  if (byte(0) == 0xd8 && byte(1) == 0x9c) return Control{0x61c, 2};
  if (byte(0) != 0xe2 || text.size() < 3) return std::nullopt;
  const char32_t code = 0x2000 | (byte(1) ^ 0x80) << 6 | (byte(2) ^ 0x80);
  if (code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
      (code >= 0x2066 && code <= 0x2069)) {
    return Control{code, 3};
  }
  return std::nullopt;
}

// Returns `text` with control characters and invalid UTF-8 escaped as Quoted() escapes them.
// Nothing else changes, so it is safe to apply to a whole message, parts of which are already
// quoted.
std::string Escaped(std::string_view text);

}  // namespace headrace
