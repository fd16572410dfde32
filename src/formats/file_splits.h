// Splits that each hold only the files that they have rows of, so that a worker opens no others.
#pragma once

#include <functional>

#include "base/partition.h"
#include "table/file_table.h"

namespace headrace {

// Makes the table of `part`, which has the files numbered `files`, so many `rows`, and the whole
// table's schema.
using OpenPart = std::function<TablePtr(Opening part, Range files, uint64_t rows)>;

// What a split's fingerprint follows from. Saved states hold it, so a format must keep to its
// choice.
enum class SplitFingerprint : uint8_t {
  kOfOwnFiles,
  kOfSlice,  // that of the same rows as a slice of the whole table
};

// Implements Table::Split() for a table that has RowsByFile().
Tables SplitAtFiles(const FileTable& table, uint64_t count, const OpenPart& open,
                    SplitFingerprint fingerprint = SplitFingerprint::kOfOwnFiles);

// Implements SplitJobs::list, for jobs that are each an opening of one file and no more.
std::vector<std::string> JobForEachFile(const Opening& opening, uint64_t splits, uint64_t cores);

// Throws UsageError unless there is a report for each file.
void CheckReportCount(const Opening& opening, std::span<const std::string> reports);

// Lists what the table's pass found to warn of, and what it skipped.
std::vector<std::string> WarningsOfPass(const FileTable& table);

}  // namespace headrace
