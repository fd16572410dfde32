// Progress as text.
#pragma once

#include <string>

#include "base/progress.h"

namespace headrace {

// Returns the fraction done, from 0 to 1, or nullopt if there is no total.
std::optional<double> ProgressFraction(const ProgressReading& reading);

// Formats a reading as "43%  1.2 GB of 2.8 GB  410.0 MB/s  4 s left", or with no total as
// "52000 rows  9100 rows/s".
std::string ProgressFigures(const ProgressReading& reading);

// Returns the label, a bar and the figures, in at most `width` characters of ASCII.
std::string ProgressLine(const ProgressReading& reading, size_t width);

// Draws ProgressLine() on standard error, if that is a terminal with this process in its
// foreground.
extern const ProgressDisplay kTerminalProgress;

}  // namespace headrace
