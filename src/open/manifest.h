#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "payload/parser.h"

namespace headrace {

// A column whose values are in the names of folders, as in Hive's `year=2024/part-0.parquet`.
struct FolderColumn {
  std::string name;
  bool has_integers = true;                          // whether every value is one
  std::vector<std::optional<std::string>> values{};  // one for each file
};

// What a folder's own description says of the data files in it. TFDS folders have one.
struct Manifest {
  static constexpr std::array<std::string_view, 2> kFileNames = {"dataset_info.json",
                                                                 "features.json"};

  std::filesystem::path folder{};   // empty if the files have no manifest
  std::vector<uint64_t> records{};  // the count in each file; empty if the manifest has no counts
  std::shared_ptr<const std::vector<std::string>> classes{};  // as in Traits
  Declarations declarations{};                                // the types of the columns
  std::vector<FolderColumn> columns{};                        // these need no `folder`
};

}  // namespace headrace
