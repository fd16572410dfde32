// What padding and filling a column take, wherever its values lie. Both throw UsageError.
#pragma once

#include "headrace/batch.h"

namespace headrace {

// The type of Padded()'s rows. This does not read the column's values.
Feature PaddedType(const Column& column, const PadOptions& options);

// A column of one row of `type`, made of `fill`.
Column FillRow(Feature type, const Default& fill);

}  // namespace headrace
