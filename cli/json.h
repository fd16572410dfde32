// Helpers that build the strings and arrays that --json prints.
#pragma once

#include <string>

#include "base/text.h"
#include "column/json_values.h"

namespace headrace::cli {

inline std::string Json(std::string_view text) {
  std::string quoted;
  AppendJsonString(text, quoted);
  return quoted;
}

template <class Items, class Format>
std::string JsonArray(const Items& items, Format format) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ",") + format(item);
  return '[' + text + ']';
}

// Returns `text` as a JSON string. JSON must be UTF-8 and a path need not be, so invalid text goes
// through Quoted() first.
inline std::string JsonText(const std::string& text) {
  return Json(IsUtf8(text) ? text : Quoted(text));
}

}  // namespace headrace::cli
