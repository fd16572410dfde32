// Finding the unharmed row groups of a pack.
#pragma once

#include "headrace/error.h"
#include "pack/file.h"

namespace headrace {

class ProgressMeter;

// Decodes every row group, and so checks every byte. The result has those that pass, and `damage`
// gains the rest of the file. Throws DataError only for a pack of an unknown version.
PackFile SalvagePack(const std::shared_ptr<const Source>& source, unsigned threads,
                     std::vector<Damage>& damage, ProgressMeter* progress = nullptr);

}  // namespace headrace
