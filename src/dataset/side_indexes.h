// Writing the indexes that lie beside the data: our sidecar, DALI's and MXNet's.
#pragma once

#include "formats/format.h"

namespace headrace {

// Writes an index for each file that `data` names, and returns their paths. An MXNet .idx that is
// right is kept. Throws UsageError if the format has no such index.
std::vector<std::filesystem::path> WriteSideIndexes(const std::vector<std::filesystem::path>& data,
                                                    IndexKind kind,
                                                    const OpenOptions& options = {});

}  // namespace headrace
