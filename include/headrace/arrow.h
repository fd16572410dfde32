// Rows to and from Arrow, through its C interfaces and with no link to it. See docs/arrow.md.
#pragma once

#include "headrace/arrow_abi.h"
#include "headrace/convert.h"

namespace headrace {

// Each fills `out`, which the caller then releases as Arrow specifies, on any thread. Rows are a
// struct with a child for each column. An array shares its columns' memory and keeps it alive: only
// validity and bools, which Arrow holds as bits, are copied.
void ExportSchema(const Schema& schema, ArrowSchema* out);
// Throws UsageError for a batch on a GPU.
void ExportBatch(const Batch& batch, ArrowArray* out);
// The batches of Dataset::Scan(), which starts when the first is asked for. It needs the schema at
// once, and throws as Dataset::schema() does.
void ExportStream(const Dataset& dataset, ArrowArrayStream* out);
// Just that batch, for a consumer that takes only streams.
void ExportStream(const Batch& batch, ArrowArrayStream* out);

// As the other Convert(), for the rows of a stream, which it reads on this thread and releases.
// Throws DataError if the stream fails or holds what a Column cannot.
std::vector<std::filesystem::path> Convert(ArrowArrayStream* source,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options = {});

}  // namespace headrace
