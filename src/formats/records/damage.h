// Verifying and repairing record files. Each function implements the one of its name in Format.
#pragma once

#include "formats/format.h"

namespace headrace {

void VerifyRecords(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict);
void VerifyRecordsTogether(const Opening& opening, const Survey& survey);
Salvaged SalvageRecords(const Opening& opening, const std::filesystem::path& destination);

}  // namespace headrace
