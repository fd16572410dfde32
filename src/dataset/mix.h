#pragma once

#include "dataset/table.h"

namespace headrace {

// Makes again the mix that `first` was the first source of. `numbers` are those of its saved view,
// and `in` holds what follows them.
std::shared_ptr<const Table> ReadMix(std::shared_ptr<const Table> first,
                                     std::span<const uint64_t> numbers, ByteCursor& in);

}  // namespace headrace
