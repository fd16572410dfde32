// What `verify` and `repair` print.
#pragma once

#include <string>

#include "dataset/repair.h"
#include "dataset/verify.h"

namespace headrace::cli {

std::string FaultAsLine(const Fault& fault);

// The text is only the summary, to follow the faults' lines.
std::string VerdictAsText(const Verdict& verdict);
std::string VerdictAsJson(const Verdict& verdict);

std::string RepairAsText(const Repaired& repaired, const std::string& destination);
std::string RepairAsJson(const Repaired& repaired);

}  // namespace headrace::cli
