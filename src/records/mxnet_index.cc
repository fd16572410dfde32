#include "records/mxnet_index.h"

#include "base/text.h"
#include "headrace/error.h"
#include "io/text_lines.h"

namespace headrace {

void ReadMxnetIndex(const Source& file,
                    const std::function<void(std::string_view, uint64_t)>& visit) {
  ForEachLine(file, [&](std::string_view line) {
    const size_t gap = line.find_last_of(" \t");
    const std::optional<uint64_t> offset = ParseWhole(line.substr(gap + 1));
    const std::string_view key = Trimmed(line.substr(0, gap));
    if (gap == std::string_view::npos || !offset || key.find('\t') != std::string_view::npos) {
      throw DataError("expected a key, a tab and an offset, found " + Quoted(line.substr(0, 60)));
    }
    visit(key, *offset);
  });
}

void WriteMxnetIndexLine(std::string_view key, uint64_t offset, Sink& sink) {
  if (key.empty() || Trimmed(key) != key || key.find_first_of("\t\r\n") != std::string_view::npos) {
    throw UsageError(fmt::format("an .idx file cannot hold the key {}", Quoted(key)));
  }
  sink.Write(AsBytes(fmt::format("{}\t{}\n", key, offset)));
}

}  // namespace headrace
