// The parts of padding and filling that host and GPU columns share. Both functions throw
// UsageError.
#pragma once

#include "headrace/batch.h"

namespace headrace {

// Returns the type of Padded()'s rows. It does not read the column's values.
Feature PaddedType(const Column& column, const PadOptions& options);

// Returns a column of one row of `type`, filled with `fill`.
Column FillRow(Feature type, const Default& fill);

}  // namespace headrace
