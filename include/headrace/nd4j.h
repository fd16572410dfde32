// The files of ND4J's Nd4j.write() and DataSet.save(): docs/formats/nd4j.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "headrace/buffer.h"
#include "headrace/schema.h"

namespace headrace {

struct Nd4jArray {
  std::string name{};  // in a DataSet, such as "features" or "labels"; otherwise empty
  DType dtype = DType::kFloat32;
  std::vector<uint64_t> shape{};
  Buffer values{};  // row-major, in native byte order
};

// Returns every array in the file, decompressed; there is at least one. Throws IoError or
// DataError.
std::vector<Nd4jArray> LoadNd4j(const std::filesystem::path& path);

// Writes one array. `values` are row-major numbers, and `compression` is "none" or "gzip". The file
// gets its final name only once it is complete. Throws UsageError or IoError.
void SaveNd4j(const std::filesystem::path& path, ByteSpan values, DType dtype,
              std::span<const uint64_t> shape, std::string_view compression = "none");

}  // namespace headrace
