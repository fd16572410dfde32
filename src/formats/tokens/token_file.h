// What its header or its side files say of a file of raw tokens. See docs/formats/tokens.md.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "headrace/schema.h"
#include "io/file_source.h"

namespace headrace {

// Returns whether the file shows by itself, or by a side file, that it holds tokens.
bool IsTokenFile(const FileSource& file, ByteSpan head);

// Lists the side files that a file of that name may have.
std::vector<std::filesystem::path> TokenSideFiles(const std::filesystem::path& data);

struct TokenFile {
  // `given` is the caller's dtype. Throws DataError if it contradicts the file, and UsageError if
  // nothing gives one.
  TokenFile(const FileSource& file, std::optional<DType> given);

  DType dtype = DType::kNull;
  uint64_t start = 0;  // the offset of the first token
  uint64_t count = 0;
  // Where each document ends, in tokens, if a side file says.
  std::optional<std::vector<uint64_t>> ends;
  std::vector<std::string> warnings;
};

}  // namespace headrace
