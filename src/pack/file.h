#pragma once

#include <memory>

#include "io/source.h"
#include "pack/format.h"

namespace headrace {

// A pack whose header and footer have been read and checked.
struct PackFile {
  // Throws DataError if `from` is not a whole pack.
  explicit PackFile(const std::shared_ptr<const Source>& from);
  // Some groups of `from`, whatever its own footer says.
  PackFile(std::shared_ptr<const Source> from, PackFooter contents);

  std::shared_ptr<const Source> source;
  PackFooter footer;
  uint64_t rows = 0;
};

// The parts of that first constructor, which throw DataError for what is damaged.
uint32_t ReadPackVersion(const Source& source);
void CheckPackVersion(const Source& source, uint32_t version);
PackFooter ReadPackFooter(const Source& source);

}  // namespace headrace
