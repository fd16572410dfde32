// Writes a data set to files of any supported format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "headrace/compressed_buffer.h"
#include "headrace/dataset.h"

namespace headrace {

struct ConvertOptions {
  // "pack", "tfrecord", "recordio", "megatron" or "jsonl". If empty, it is inferred from the
  // destination's extension.
  std::string format{};
  // With more than one shard, "train.hrp" becomes "train-00000-of-00008.hrp" and so on.
  uint64_t shards = 1;
  // Writes the rows in the order of a shuffled loader's epoch 0.
  bool shuffle = false;
  uint64_t seed = 0;
  // "gzip" or "none", or for TFRecord also "zlib" or "snappy". Only TFRecord and JSON Lines take a
  // compression. If empty, it is gzip for a name that ends in .gz.
  std::string compression{};
  // How a pack's values are compressed.
  CodecOptions codec{};
};

// Writes every row of `source`, in bounded memory, and returns the data files made. The files get
// their final names only once all are complete; if this throws, existing files of those names are
// unchanged. Between record formats, payloads are copied as they are unless columns or types were
// chosen.
std::vector<std::filesystem::path> Convert(const Dataset& source,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options = {});

// Converts the files at `sources`: anything that Dataset::Open() takes, or JSON Lines or .npy. Rows
// of the last two are held, uncompressed, in an unnamed temporary file beside `destination` until
// their schema is known.
std::vector<std::filesystem::path> Convert(const std::vector<std::filesystem::path>& sources,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options = {},
                                           const OpenOptions& open_options = {});

}  // namespace headrace
