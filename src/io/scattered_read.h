// Reading many small pieces of files, as a shuffled batch needs, without a system call for each.
#pragma once

#include <span>

#include "io/file_source.h"

namespace headrace {

struct FilePiece {
  const FileSource* file;
  uint64_t offset;
  std::span<std::byte> out;
};

// Does what Source::Read() would for each piece, but a file that was cut within a page may read as
// zeros up to that page's end, so the caller must have a checksum. It is quickest where each
// piece's `out` follows that of the one before.
void ReadScattered(std::span<const FilePiece> pieces);

}  // namespace headrace
