// Zstandard dictionaries, which give short chunks of text the context that they lack.
#pragma once

#include <memory>
#include <span>

#include "headrace/buffer.h"

struct ZSTD_CDict_s;
struct ZSTD_DDict_s;

namespace headrace {

// Returns a dictionary of about `size` bytes, or at most 64 kB, for chunks like `samples`. It is
// empty if they are too few.
Buffer TrainZstdDictionary(std::span<const ByteSpan> samples, size_t size);

// A dictionary as zstd has prepared it for one direction. Many threads may use it at once.
struct ZstdDictionary {
  static ZstdDictionary ForCompressing(ByteSpan bytes);
  // Throws DataError if the bytes are no dictionary.
  static ZstdDictionary ForDecompressing(ByteSpan bytes);

  std::shared_ptr<ZSTD_CDict_s> compressing{};
  std::shared_ptr<ZSTD_DDict_s> decompressing{};
};

}  // namespace headrace
