// Text for messages. Names come from files, so they are escaped before a terminal sees them.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace headrace {

bool IsUtf8(std::string_view text);

// Returns `text` in double quotes, with control characters and invalid UTF-8 escaped.
std::string Quoted(std::string_view text);

// Returns `text` itself if nothing in it needs escaping, or else Quoted(text).
std::string Printable(std::string_view text);

// Returns `text` with its ASCII letters in lower case.
std::string LowerCase(std::string_view text);

// Formats a count with its noun: "1 byte", "2 bytes".
std::string Counted(uint64_t count, std::string_view noun);

// Formats a size in decimal units: "812 B", "1.4 MB".
std::string HumanSize(uint64_t bytes);

// Returns the `name` of each item, quoted and joined by commas. Long lists are cut short.
template <class Items>
std::string ListNames(const Items& items) {
  constexpr size_t kMost = 12;
  std::string text;
  size_t listed = 0;
  for (const auto& item : items) {
    if (listed == kMost) return fmt::format("{} and {} more", text, std::size(items) - kMost);
    text += (listed++ > 0 ? ", " : "") + Quoted(item.name);
  }
  return listed > 0 ? text : "none";
}

}  // namespace headrace
