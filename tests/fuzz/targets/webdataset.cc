// Tar archives from their bytes to rows: headers, samples, damage and repair.
#include <fmt/format.h>

#include <numeric>

#include "io/source.h"
#include "records/tar.h"
#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

enum Mode : uint8_t { kRead, kSkip, kStream, kRepair, kModes };

// Makes each header's checksum hold, so that it does not shield the code behind it.
std::string WithSoundHeaders(std::string file) {
  constexpr size_t kChecksum = 148;
  constexpr size_t kMagic = 257;
  for (size_t at = 0; at + tar::kBlockSize <= file.size(); at += tar::kBlockSize) {
    if (file.compare(at + kMagic, 5, "ustar") != 0) continue;
    file.replace(at + kChecksum, 8, 8, ' ');
    const auto* header = reinterpret_cast<const uint8_t*>(&file[at]);
    file.replace(at + kChecksum, 6,
                 fmt::format("{:06o}", std::accumulate(header, header + tar::kBlockSize, 0)));
  }
  return file;
}

std::string Archive(const std::vector<std::pair<std::string, std::string>>& members) {
  MemorySink sink;
  tar::Writer writer(sink);
  for (const auto& [name, data] : members) writer.Add(name, AsBytes(data));
  writer.Finish();
  return TextOf(sink.buffer);
}

Strings Seeds() {
  const std::string plain = Archive({{"a/0.cls", "3"},
                                     {"a/0.JSON", R"({"k":[1,null]})"},
                                     {"a/._0.cls", "x"},
                                     {"a/1.txt", "text"},
                                     {"README", ""},
                                     {"a/2.seg.png", "\x89PNG"}});
  const std::string long_name = Archive({{std::string(120, 'k') + ".cls", "1"}, {"b.cls", "2"}});
  const std::string joined = Archive({}) + long_name + plain;
  Strings seeds;
  for (const std::string& file : {plain, long_name, joined}) {
    for (unsigned mode = 0; mode < kModes; ++mode)
      seeds.push_back(Seed({mode, static_cast<unsigned>(seeds.size())}, {Squeezed(file)}));
  }
  return seeds;
}

void Run(Input input) {
  const unsigned mode = input.Choice(kModes);
  const unsigned way = input.Choice(kWaysToRead);
  WriteFile("a.tar", WithSoundHeaders(Unsqueezed(input.Rest())));
  OpenOptions options{.skip_damage = mode == kSkip, .format = "webdataset", .threads = 1};
  if (mode == kRepair) return VerifyAndRepair("a.tar", options);
  if (mode == kStream) options.schema = {{"cls", {DType::kInt64, {}, true}}};
  Accepts<Error>([&] {
    const Dataset dataset = Dataset::Open({"a.tar"}, options);
    if (mode == kStream) Lines(dataset);
    ReadEveryRow(dataset, way);
  });
}

}  // namespace

const Target kWebDataset{"webdataset", Seeds, Run};

}  // namespace headrace::fuzz
