// Rows as JSON, with nothing lost. column/json_values.h says how each value is written.
#pragma once

#include <string>

#include "headrace/batch.h"

namespace headrace {

// Appends one line of JSON to `out` for each row of `batch`.
void AppendJsonLines(const Batch& batch, std::string& out);

// Appends the value of one row, which is not missing, as Python's json module would read it back.
void AppendJsonValue(const Column& column, size_t row, std::string& out);

}  // namespace headrace
