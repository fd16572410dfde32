// Keeps the results of slow passes over files in the cache folder, as indexes are kept.
#pragma once

#include "table/table.h"

namespace headrace {

// Returns what `make` returns. Unless that `is_quick`, the result is stored, and later
// calls with the same rows and `what` get it from there, in any process.
Buffer CachedPass(const Table& table, std::string_view what, const std::function<Buffer()>& make,
                  bool is_quick = false);

}  // namespace headrace
