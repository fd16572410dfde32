// How rows are written to files.
#pragma once

#include <cstdint>
#include <string>

#include "headrace/compressed_buffer.h"

namespace headrace {

struct ConvertOptions {
  // "pack", "tfrecord", "recordio", "webdataset", "megatron" or "jsonl". If empty, it is inferred
  // from the destination's extension.
  std::string format{};
  // With more than one shard, "train.hrp" becomes "train-00000-of-00008.hrp" and so on.
  uint64_t shards = 1;
  // Writes the rows in the order of a shuffled loader's epoch 0.
  bool shuffle = false;
  uint64_t seed = 0;
  // "gzip" or "none", or for TFRecord also "zlib" or "snappy". Only TFRecord, WebDataset and JSON
  // Lines take a compression. If empty, it is gzip for a name that ends in .gz.
  std::string compression{};
  // How a pack's values are compressed.
  CodecOptions codec{};
};

}  // namespace headrace
