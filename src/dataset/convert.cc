#include "headrace/convert.h"

#include <fmt/format.h>

#include "base/spelling.h"
#include "base/text.h"
#include "codec/cascaded.h"
#include "dataset/formats.h"
#include "dataset/views.h"
#include "io/compress.h"

namespace headrace {
namespace {

const Format& FormatToWrite(const std::filesystem::path& path, const std::string& name) {
  const Format* format = name.empty() ? FormatByName(path) : &FindFormat(name);
  if (format != nullptr && format->write != nullptr) return *format;
  if (format != nullptr)
    throw UsageError(fmt::format("the format {} can be read but not written", format->name));
  std::vector<std::string_view> known;
  for (const Format& each : Formats()) {
    if (each.write != nullptr) known.push_back(each.extensions[0]);
  }
  throw UsageError(
      fmt::format("cannot tell a format from the extension {}; use one of {}, or name the format",
                  QuotedWithHint(path.extension().native(), known), fmt::join(known, ", ")));
}

}  // namespace

std::vector<std::filesystem::path> Convert(const Dataset& source,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options) {
  const Format& format = FormatToWrite(destination, options.format);
  ConvertOptions chosen = options;
  chosen.compression = ChooseCompression(options.compression, destination);
  if (chosen.compression != "none" && format.name != "tfrecord") {
    throw UsageError(
        fmt::format("only TFRecord files can be compressed as a whole, not {}", format.name));
  }
  if (options.codec.codec != Codec::kAuto && format.name != "pack") {
    throw UsageError(fmt::format("only a pack has a codec, not {}", format.name));
  }
  CheckOptions(options.codec.cascaded);
  Outputs outputs(source.table()->InputFiles());
  std::vector<std::filesystem::path> paths = outputs.NameShards(destination, options.shards);
  const std::shared_ptr<const Table> table =
      options.shuffle ? ShuffleRows(source.table(), options.seed) : source.table();
  const auto shards = paths.size() == 1 ? std::vector{table} : table->Table::Split(paths.size());
  for (size_t shard = 0; shard < paths.size(); ++shard) {
    format.write(*shards[shard], paths[shard], chosen, outputs);
    outputs.Finish();
  }
  outputs.Commit();
  return paths;
}

}  // namespace headrace
