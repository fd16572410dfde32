// The table over Arrow files that are mapped, whose rows are gathered from where they lie.
#pragma once

#include <vector>

#include "formats/spool/arrow_library.h"
#include "table/file_table.h"

namespace headrace {

// The batches of one file, of which the first has no rows.
using MappedArrowFile = std::vector<std::shared_ptr<const LentBatch>>;
using MappedArrowFiles = std::vector<std::shared_ptr<const MappedArrowFile>>;

// All that such a table saves beyond its opening.
inline constexpr std::byte kMappedArrowState{1};

TablePtr OpenMappedArrow(Opening opening, ColumnChoice choice, MappedArrowFiles files);

}  // namespace headrace
