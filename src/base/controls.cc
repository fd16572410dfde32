#include "base/controls.h"

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace headrace {

std::string Escaped(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    std::string_view character = text.substr(0, std::max(std::countl_one(lead), 1));
    if (lead >= 0x80 && !IsUtf8(character)) {
      character = character.substr(0, 1);
      escaped += fmt::format("\\x{:02x}", lead);
    } else if (LeadingControl(character)) {
      const std::string quoted = Quoted(character);
      escaped.append(quoted, 1, quoted.size() - 2);
    } else {
      escaped += character;
    }
    text.remove_prefix(character.size());
  }
  return escaped;
}

}  // namespace headrace
