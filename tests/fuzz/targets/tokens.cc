// Files of raw tokens, with llm.c's header or the side files of datatrove and OLMo.
#include <zlib.h>

#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

enum Mode : uint8_t { kLlmc, kRaw, kDatatrove, kOlmo, kModes };

template <class T>
std::string Stored(const std::vector<T>& numbers) {
  return std::string(AsText(std::as_bytes(std::span(numbers))));
}

Strings Seeds() {
  const std::string tokens = Stored<uint16_t>({5, 6, 1, 7, 1, 8});
  std::vector<uint32_t> header = {20240520, 1, 6};
  header.resize(256);
  Strings seeds;
  for (unsigned way = 0; way < kWaysToRead; ++way) {
    seeds.push_back(Seed({kLlmc, way}, {Squeezed(Stored(header) + tokens)}));
    seeds.push_back(Seed({kRaw, way}, {Squeezed(tokens)}));
    seeds.push_back(
        Seed({kDatatrove, way}, {Squeezed(tokens), Stored<uint64_t>({3, 5, 6}), "gpt2|2\n6\n6 T"}));
    seeds.push_back(Seed({kOlmo, way}, {Squeezed(tokens), "0,3,a,p,1\r\n3,6,b,p,2\n"}));
  }
  return seeds;
}

void WriteGzip(const char* path, std::string_view text) {
  gzFile file = gzopen(path, "wb0");
  gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
  gzclose(file);
}

void Run(Input input) {
  const unsigned mode = input.Choice(kModes);
  const unsigned way = input.Choice(kWaysToRead);
  const char* name = std::array{"a.bin", "a.bin", "a.ds", "a.npy"}[mode];
  WriteFile(name, Unsqueezed(input.Part()));
  OpenOptions options{.format = "tokens", .threads = 1};
  if (mode == kRaw) options.dtype = DType::kUInt16;
  if (mode == kRaw || (mode == kLlmc && way % 2 == 0)) options.eos = 1;
  if (mode == kOlmo) WriteGzip("a.csv.gz", input.Rest());
  WriteOrRemove("a.ds.index", input.Part());
  WriteOrRemove("a.ds.metadata", input.Rest());
  Accepts<Error>([&] {
    const Dataset dataset = Dataset::Open({name}, options);
    ReadEveryRow(dataset, way);
    FirstRows(dataset.Windows("tokens", 2, way + 1));
  });
}

}  // namespace

const Target kTokens{"tokens", Seeds, Run};

}  // namespace headrace::fuzz
