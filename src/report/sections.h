// The parts of a report, as HTML.
#pragma once

#include <string>

#include "report/gallery.h"
#include "report/profile.h"

namespace headrace::report {

// Each column's type, missing rate, lengths and size. The first `linked` lead to their cards.
std::string ColumnTable(std::span<const ColumnSummary> columns, uint64_t rows, size_t linked);

// The histograms and common values of a column.
std::string ColumnCard(const Sample& sample, size_t field);

// Thumbnails with their labels.
std::string Pictures(const Sample& sample, const Gallery& gallery);

// Up to `count` rows from all over the sample.
std::string RowTable(const Sample& sample, size_t count);

// One line for each of the sample's first `count` columns, for a notebook.
std::string BriefTable(const Sample& sample, size_t count);

}  // namespace headrace::report
