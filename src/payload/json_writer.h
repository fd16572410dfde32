// Rows as strict JSON, with nothing lost. What JSON lacks is an object with one member, a tag:
//   {"bytes": "valid UTF-8"}   {"base64": "AP8="}   {"float": "inf"}   {"float": "nan"}
// Floats are the shortest text that reads back as the same float64.
#pragma once

#include <string>
#include <string_view>

#include "headrace/batch.h"

namespace headrace {

// Appends one line of JSON to `out` for each row of `batch`.
void AppendJsonLines(const Batch& batch, std::string& out);

// Appends `text`, which is UTF-8, in quotes and with control characters escaped.
void AppendJsonString(std::string_view text, std::string& out);

}  // namespace headrace
