// Helpers that build the strings and arrays that --json prints.
#pragma once

#include <string>

#include "payload/json_writer.h"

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

}  // namespace headrace::cli
