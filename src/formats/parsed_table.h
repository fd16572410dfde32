// Payloads that another table holds, parsed as a TFRecord's are. It serves the formats that can
// find a record by themselves, and so need no index of ours.
#pragma once

#include "formats/payload_schema.h"
#include "table/file_table.h"

namespace headrace {

// Opens the files as a FileTable that has RowsByFile(), and whose one column holds the payloads.
using OpenPayloads = TablePtr (*)(Opening opening);

// The table saves nothing but its opening.
TablePtr OpenParsed(Opening opening, OpenPayloads open);

}  // namespace headrace
