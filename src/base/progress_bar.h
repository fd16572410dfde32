// Progress as text.
#pragma once

#include <string>

#include "base/progress.h"

namespace headrace {

// From 0 to 1, if there is a total.
std::optional<double> ProgressFraction(const ProgressReading& reading);

// "43%  1.2 GB of 2.8 GB  410.0 MB/s  4 s left", or with no total "52000 rows  9100 rows/s".
std::string ProgressFigures(const ProgressReading& reading);

// The label, a bar and those figures, in at most `width` characters of ASCII.
std::string ProgressLine(const ProgressReading& reading, size_t width);

// Draws that line on standard error, if it is a terminal and this process is in its foreground.
extern const ProgressDisplay kTerminalProgress;

}  // namespace headrace
