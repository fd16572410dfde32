// The table over Megatron sets, with a row for each sequence.
#pragma once

#include "table/file_table.h"

namespace headrace {

// The files of `opening` are the sets' .bin files.
TablePtr OpenMegatron(Opening opening);
TablePtr RestoreMegatron(Opening opening, ByteCursor& state);

}  // namespace headrace
