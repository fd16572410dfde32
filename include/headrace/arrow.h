// Exports and imports rows through Arrow's C interfaces, without linking Arrow. See
// docs/guides/arrow.md.
#pragma once

#include "headrace/arrow_abi.h"
#include "headrace/convert.h"

namespace headrace {

// Each Export function fills `out`, which the caller then releases as Arrow specifies, on any
// thread. Rows are a struct with a child for each column. An array shares its columns' memory and
// keeps it alive: only validity and bools, which Arrow holds as bits, are copied.
void ExportSchema(const Schema& schema, ArrowSchema* out);
// Exports the batch as one struct array. Throws UsageError for a batch on a GPU.
void ExportBatch(const Batch& batch, ArrowArray* out);
// Exports the batches of Dataset::Scan(). The scan starts when the first batch is requested, but
// this call needs the schema at once, and throws as Dataset::schema() does.
void ExportStream(const Dataset& dataset, ArrowArrayStream* out);
// Exports a stream of one batch, for a consumer that takes only streams.
void ExportStream(const Batch& batch, ArrowArrayStream* out);

// Writes the rows of an Arrow stream, as Convert() in headrace/convert.h writes those of a data
// set. Reads the stream on this thread and releases it. Throws DataError if the stream fails or
// holds data that a Column cannot represent.
std::vector<std::filesystem::path> Convert(ArrowArrayStream* source,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options = {});

}  // namespace headrace
