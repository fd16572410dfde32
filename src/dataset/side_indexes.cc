#include "dataset/side_indexes.h"

#include <algorithm>

#include "base/progress.h"
#include "dataset/formats.h"
#include "index/by_file.h"
#include "records/detect_compression.h"

namespace headrace {

namespace fs = std::filesystem;

std::vector<fs::path> WriteSideIndexes(const std::vector<fs::path>& data, IndexKind kind,
                                       const OpenOptions& options) {
  Opening opening(Discover(data, options), options);
  const Format& format = ChooseFormat(opening);
  if (format.index == nullptr) RefuseIndex(opening);
  ProgressMeter progress("indexing", ProgressUnit::kBytes, opening.bytes());
  std::vector<uint64_t> sizes;
  for (const auto& file : opening.files) sizes.push_back(file->size());
  std::vector<fs::path> paths;
  ForEachFile(
      RowsOf({0, sizes.size()}), sizes, opening.threads(),
      [&](uint64_t i) {
        return DetectCompression(opening.files[i], format.compressions) != Compression::kNone;
      },
      [&](uint64_t i, unsigned threads) {
        return format.index(opening, i, kind, threads, progress);
      },
      [&](uint64_t /*i*/, fs::path path) { paths.push_back(std::move(path)); });
  return paths;
}

}  // namespace headrace
