#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "headrace/compressed_buffer.h"
#include "headrace/dataset.h"

namespace headrace {

struct ConvertOptions {
  // "pack", "tfrecord", "recordio", "megatron" or "jsonl". If empty, the destination's extension
  // says.
  std::string format{};
  // With more than one, "train.hrp" becomes "train-00000-of-00008.hrp" and so on.
  uint64_t shards = 1;
  // Writes the rows in the order of a shuffled loader's epoch 0.
  bool shuffle = false;
  uint64_t seed = 0;
  // "gzip" or "none", or for TFRecord also "zlib" or "snappy"; only it and JSON Lines take one. If
  // empty, gzip for a name that ends in .gz.
  std::string compression{};
  // For a pack.
  CodecOptions codec{};
};

// Writes every row of `source`, in bounded memory, and returns the data files made. They take their
// names only once all are whole; if this throws, earlier files of those names are as they were.
// Between record formats, payloads are copied as they are unless columns or types were chosen.
std::vector<std::filesystem::path> Convert(const Dataset& source,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options = {});

// The same for the files that Dataset::Open() takes, and for JSON Lines and .npy. The rows of those
// wait, uncompressed, in a file with no name beside `destination` until their schema is known.
std::vector<std::filesystem::path> Convert(const std::vector<std::filesystem::path>& sources,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options = {},
                                           const OpenOptions& open_options = {});

}  // namespace headrace
