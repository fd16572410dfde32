#pragma once

#include "dataset/table.h"
#include "dataset/window_map.h"

namespace headrace {

// As Dataset::Windows(), over column number `field`. Throws UsageError.
std::shared_ptr<const Table> WindowRows(std::shared_ptr<const Table> base, size_t field,
                                        const WindowOptions& options);

}  // namespace headrace
