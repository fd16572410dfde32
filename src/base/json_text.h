// Checks JSON and finds its parts, without parsing any value. It accepts what Python's json module
// does, which is more than simdjson: NaN, integers of any size, and halves of surrogate pairs.
#pragma once

#include <functional>
#include <string_view>

namespace headrace {

// Returns whether `text` is one JSON value in UTF-8, perhaps with white space around it.
bool IsJson(std::string_view text);

// `key` is as it is written, with its quotes. It is empty for an item of an array.
using JsonVisitor = std::function<void(std::string_view key, std::string_view value)>;

// Calls `visit` with each member of an object, or each item of an array. Returns false, perhaps
// after some calls, unless all of `text` is one such value. The encoding is not checked.
bool ForEachInJson(std::string_view text, const JsonVisitor& visit);

}  // namespace headrace
