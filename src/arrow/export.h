// Schemas and batches as Arrow's C structs. The caller owns what these return.
#pragma once

#include "headrace/arrow_abi.h"
#include "headrace/batch.h"

namespace headrace::arrow {

// Throws DataError for a column name with a null byte, at which Arrow would cut the name short.
ArrowSchema Export(const Schema& schema);
ArrowArray Export(const Batch& batch);

}  // namespace headrace::arrow
