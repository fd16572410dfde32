// Dataset::Map(): the results of a user's function, as a new pack.
#pragma once

#include <filesystem>

#include "table/table.h"

namespace headrace {

// What the function made of some consecutive rows of the source.
struct MappedBatch {
  Batch result;
  uint64_t source_rows;
};

// Writes the results that `next` gives, until it gives none, to a pack at `destination`, and opens
// that. Throws UsageError if they do not fit together.
TablePtr WriteMapped(const Table& source, const std::filesystem::path& destination,
                     const std::function<std::optional<MappedBatch>()>& next);

}  // namespace headrace
