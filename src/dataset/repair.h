#pragma once

#include <filesystem>

#include "headrace/dataset.h"

namespace headrace {

struct Opening;

struct Repaired {
  uint64_t records = 0;
  std::vector<Damage> damage{};
  std::vector<std::string> warnings{};
};

// Writes all that is intact of one TFRecord file, RecordIO file or pack to `destination`, in the
// same format. Throws DataError, and writes nothing, if nothing is.
Repaired Repair(const std::filesystem::path& path, const std::filesystem::path& destination,
                OpenOptions options);

// For the table of formats.
Repaired RepairRecords(const Opening& opening, const std::filesystem::path& destination);
Repaired RepairPack(const Opening& opening, const std::filesystem::path& destination);

}  // namespace headrace
