// Formats whose files can only be read in order: JSON Lines, Parquet, and Arrow that is not mapped.
#pragma once

#include <functional>

#include "base/progress.h"
#include "formats/spool/loose_writer.h"
#include "formats/verdict.h"
#include "table/table.h"

namespace headrace {

using EmitBatch = std::function<void(LooseBatch batch)>;

// A few megabytes of a file, read but not yet made into columns. Any thread may run it, and run it
// again with another nesting. It throws NeedsJson or DataError.
using FilePart = std::function<void(const ColumnChoice& choice, const EmitBatch& emit)>;
// Returns the next part of a file, or an empty one at its end.
using PartSource = std::function<FilePart()>;

struct PartFormat {
  // `choice` says which fields any part may be asked for. `meter` counts the file's bytes, and must
  // outlive the source if it is set.
  PartSource (*read)(const std::shared_ptr<const FileSource>& file, const ColumnChoice& choice,
                     bool skip_damage, ProgressMeter* meter);
  // Estimates the size of a pack of all that the file holds.
  uint64_t (*pack_size)(const FileSource& file);
  // Whether a file's first part has its schema and no rows, and is quick to read.
  bool has_schema = false;
  bool takes_json_type = false;  // as in ColumnChoice
};

// Returns the choice with which the files are read first.
ColumnChoice FirstChoice(const PartFormat& format, const Opening& opening);

// Returns the parts of file number `file`. Its batches have the columns that folders name, and its
// errors name the file.
PartSource PartsOf(const PartFormat& format, const Opening& opening, size_t file,
                   const ColumnChoice& choice, ProgressMeter* meter);

// Adds all the parts to `writer`, which was made with `choice`.
void WriteParts(PartSource parts, const ColumnChoice& choice, unsigned threads,
                LooseWriter& writer);

// Calls `pass` until it ends without throwing NeedsJson, each time adding that field to `choice`.
void RereadAsNeeded(ColumnChoice& choice, const std::function<void()>& pass);

// Each of these implements the function of its name in Format.
TablePtr SpoolParts(const PartFormat& format, const Opening& opening,
                    const std::filesystem::path& destination);
void VerifyParts(const PartFormat& format, const Opening& opening, ProgressMeter& progress,
                 FileVerdict& verdict);

}  // namespace headrace
