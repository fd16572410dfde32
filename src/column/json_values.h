// Single values as JSON, with nothing lost. What JSON lacks is an object with one member, a tag:
//   {"bytes": "valid UTF-8"}   {"base64": "AP8="}   {"float": "inf"}   {"float": "nan"}
#pragma once

#include <string>
#include <string_view>

#include "headrace/buffer.h"
#include "headrace/schema.h"

namespace headrace {

// Appends `text`, which is UTF-8, in quotes and with control characters escaped.
void AppendJsonString(std::string_view text, std::string& out);

// Appends a value of dtype bytes, string or json. It takes one line, and has no control characters.
void AppendJsonText(DType dtype, std::string_view text, std::string& out);

// How infinities and NaN are written: as tags, or as the words that Python's json module reads.
enum class NonFinite : uint8_t { kTags, kWords };

// Appends the number at `value`. A float is the shortest text that reads back as the same float64.
void AppendJsonNumber(DType dtype, const std::byte* value, NonFinite style, std::string& out);

// Appends valid JSON without the white space between its parts.
void AppendMinified(std::string_view json, std::string& out);

}  // namespace headrace
