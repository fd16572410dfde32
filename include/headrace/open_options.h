// How files are opened as a data set.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "headrace/schema.h"

namespace headrace {

struct OpenOptions {
  // The columns to read, in this order. All of them by default. A name such as "meta" that is no
  // column stands for all of "meta.*".
  std::optional<std::vector<std::string>> columns{};
  // The columns and their types, in place of those found in the files. Values are cast and
  // reshaped to fit, or else reading them throws DataError.
  std::optional<Schema> schema{};
  // The values that fill missing rows, by column name or glob. An exact name takes precedence over
  // a glob; otherwise the first match wins.
  std::vector<std::pair<std::string, Default>> defaults{};
  // The split to read from a TFDS or Hugging Face folder, or from files that are named by their
  // splits. By default it is the only split whose files are present, or else "train".
  std::string split{};
  // The folder that the paths in a .lst file are relative to. By default, the .lst file's folder.
  std::filesystem::path image_root{};
  // Skips damaged or truncated parts of record files, packs and JSON Lines, instead of throwing.
  // The files are read through once before any row is served, and damage that appears later still
  // throws.
  bool skip_damage = false;
  // "tfrecord", "recordio", "webdataset", "arrayrecord", "arrow", "parquet", "jsonl", "npy",
  // "megatron", "tokens", "pack" or "images". Detected from the contents if empty.
  std::string format{};
  // "example", "sequence_example", "image" or "raw". Detected from the contents if empty.
  std::string payload{};
  // The number of threads. 0 means the usable cores, divided among the ranks on this machine.
  unsigned threads = 0;
  // Whether to memory-map packs and indexes. Truncating a mapped file while it is open raises
  // SIGBUS. If false, they are read as record files are, which is slower, and truncation is a
  // DataError.
  bool mmap = true;
  // For class folders: the folders that are the classes, in the order of their labels. A class
  // takes the images of all the folders below it. An empty list means each top-level folder, empty
  // ones too, as torchvision has it. By default, each folder that holds images is a class.
  std::optional<std::vector<std::string>> classes{};
  // The configuration to read from a Hugging Face folder whose README lists several.
  std::string config{};
  // The nested fields that each become one column of dtype json, and not a column for each member.
  std::vector<std::string> as_json{};
  // Columns to read as another dtype. Unlike with `schema`, a float is rounded to fit.
  std::map<std::string, DType> casts{};
  // For raw token files: the type of a token, where no header or side file gives it.
  std::optional<DType> dtype{};
  // For raw token files: the token that ends each document, which is then a row.
  std::optional<int64_t> eos{};
};

}  // namespace headrace
