#pragma once

#include <filesystem>

#include "headrace/dataset.h"

namespace headrace {

struct Repaired {
  uint64_t records = 0;
  std::vector<Damage> damage{};
  std::vector<std::string> warnings{};
};

// Writes all that is intact of one TFRecord file, RecordIO file or pack to `destination`, in the
// same format. If nothing is intact, it throws DataError and writes nothing.
Repaired Repair(const std::filesystem::path& path, const std::filesystem::path& destination,
                OpenOptions options);

}  // namespace headrace
