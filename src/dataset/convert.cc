#include "headrace/convert.h"

#include "dataset/formats.h"
#include "streams/compress.h"
#include "views/metered.h"
#include "views/row_views.h"

namespace headrace {

std::vector<std::filesystem::path> Convert(const Dataset& source,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options) {
  const Format& format = FormatToWrite(destination, options);
  ConvertOptions chosen = options;
  chosen.compression = ChooseCompression(options.compression, destination);
  Outputs outputs(InputFiles(*source.table()));
  std::vector<std::filesystem::path> paths = outputs.NameShards(destination, options.shards);
  ProgressMeter meter("converting", ProgressUnit::kRows);
  const TablePtr table = Metered(
      options.shuffle ? *ShuffleRows(source.table(), options.seed) : *source.table(), meter);
  if (paths.size() > 1) meter.Expect(ProgressUnit::kRows, table->rows());
  const auto shards = paths.size() == 1 ? std::vector{table} : EvenSlices(table, paths.size());
  for (size_t shard = 0; shard < paths.size(); ++shard) {
    format.write(*shards[shard], paths[shard], chosen, outputs);
    outputs.Finish();
  }
  outputs.Commit();
  return paths;
}

std::vector<std::filesystem::path> Convert(const std::vector<std::filesystem::path>& sources,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options,
                                           const OpenOptions& open_options) {
  return Convert(OpenToConvert(sources, open_options, destination, options), destination, options);
}

}  // namespace headrace
