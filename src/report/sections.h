// The parts of a report, as HTML.
#pragma once

#include <string>

#include "report/gallery.h"
#include "report/profile.h"

namespace headrace::report {

// Returns a table of each column's type, missing rate, lengths and size. The names of the first
// `linked` columns link to their cards.
std::string ColumnTable(std::span<const ColumnSummary> columns, uint64_t rows, size_t linked);

// Returns a card with the histograms and common values of a column.
std::string ColumnCard(const Sample& sample, size_t field);

// Returns a gallery's thumbnails with their labels.
std::string Pictures(const Sample& sample, const Gallery& gallery);

// Returns a table of up to `count` rows from all over the sample.
std::string RowTable(const Sample& sample, size_t count);

// Returns a table for a notebook, with one line for each of the sample's first `count` columns.
std::string BriefTable(const Sample& sample, size_t count);

}  // namespace headrace::report
