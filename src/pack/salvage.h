// Finding the unharmed row groups of a pack.
#pragma once

#include "headrace/error.h"
#include "pack/file.h"

namespace headrace {

class ProgressMeter;

// Decodes every row group, and so checks every byte. Returns a pack of the groups that pass, and
// adds the rest of the file to `damage`. Throws DataError only for a pack of an unknown version.
PackFile SalvagePack(const std::shared_ptr<const Source>& source, unsigned threads,
                     std::vector<Damage>& damage, ProgressMeter* progress = nullptr);

}  // namespace headrace
