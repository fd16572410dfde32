#pragma once

#include <memory>

#include "io/source.h"
#include "pack/format.h"

namespace headrace {

// A pack whose header and footer have been read and checked.
struct PackFile {
  // Throws DataError if `from` is not a whole pack.
  explicit PackFile(const std::shared_ptr<const Source>& from);
  // Takes the row groups of `from` that `contents` lists, whatever the file's own footer says.
  PackFile(std::shared_ptr<const Source> from, PackFooter contents);

  std::shared_ptr<const Source> source;
  PackFooter footer;
  uint64_t rows = 0;
};

// The steps of opening a PackFile, for callers that go on after one fails. Each throws DataError if
// its part of the file is damaged, or the version unknown.
uint32_t ReadPackVersion(const Source& source);
void CheckPackVersion(const Source& source, uint32_t version);
PackFooter ReadPackFooter(const Source& source);

}  // namespace headrace
