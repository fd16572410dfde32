// Files that describe others: Megatron's index, TFDS's JSON, and lists of images.
#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

enum Mode : uint8_t { kMegatron, kTfdsInfo, kTfdsFeatures, kImageList, kModes };

constexpr std::string_view kInfo = R"({"name":"d","fileFormat":"tfrecord","splits":[
{"name":"train","shardLengths":["2"],"filepathTemplate":"{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"},
{"name":"test","numShards":"2","filepathTemplate":"x/{SHARD_INDEX}-{NUM_SHARDS}"}]})";

// Each is of the features in WriteShard().
constexpr std::array<std::string_view, 5> kFeatures = {
    R"({"featuresDict":{"features":{"id":{"classLabel":{}},"name":{"text":{}},
"pair":{"tensor":{"dtype":"uint64","shape":{"dimensions":["-1","2"]}}}}}})",
    R"({"featuresDict":{"features":{"n":{"sequence":{"length":"-1","feature":{"sequence":{"feature":
{"tensor":{"dtype":"int8","shape":{}}}}}}}}}})",
    R"({"featuresDict":{"features":{"name":{"tensor":{"dtype":"uint8","encoding":"bytes","shape":[2,null]}},
"t":{"tensor":{"dtype":"int16","encoding":"BYTES","shape":[null,null]}}}}})",
    R"({"type":"x.FeaturesDict","content":{"pair":{"type":"x.Sequence","content":{"length":2,"feature":
{"type":"x.Scalar","content":{"dtype":"bool"}}}},"id":{"type":"x.BBoxFeature","content":{}}}})",
    R"({"featuresDict":{"features":{"name":{"video":{}},"pair":{"audio":{"shape":[-1]}},
"t":{"translation":{"languages":["value"],"variableLanguagesPerExample":false}}}}})",
};

void WriteShard() {
  ExampleBuilder builder;
  using List = std::vector<int64_t>;
  builder.Add("id", List{7});
  builder.Add("pair", List{1, 0});
  builder.Add("n/ragged_flat_values", List{1, 2, 3});
  builder.Add("n/ragged_row_lengths_0", List{2, 1});
  builder.Add("t/shape", List{1, 2});
  for (const char* name : {"name", "t/value"})
    builder.Add(name, std::array<std::string_view, 1>{"abcd"});
  const std::string payload(AsText(builder.Finish()));
  std::filesystem::create_directory("tfds");
  WriteRecords("tfds/d-train.tfrecord-00000-of-00001", {payload, payload});
}

Strings Seeds() {
  WriteShard();
  Strings seeds = {Seed({kTfdsInfo, 0}, {std::string(kInfo)}),
                   Seed({kImageList, 0}, {"\xef\xbb\xbf"
                                          "0\t1.0\ta.jpg\r\n\n1\t2\tb c.jpg"}),
                   Seed({kImageList, 1}, {"5\t0.5\t1e3\ta.jpg\n6\t1\tb.jpg\n"})};
  for (const std::string_view features : kFeatures)
    seeds.push_back(Seed({kTfdsFeatures, 1}, {std::string(features)}));

  WriteRecords("rows", SampleExamples(4));
  for (const DType dtype : {DType::kInt32, DType::kFloat64}) {
    Schema schema = {{"tokens", {dtype, {kRagged}}}};
    if (dtype == DType::kInt32) {
      schema.push_back({"document", {DType::kInt64, {}, false, std::vector<int64_t>{0}}});
      schema.push_back({"mode", {DType::kInt8, {}, false, std::vector<int64_t>{1}}});
    }
    Convert(Dataset::Open({"rows"}, {.schema = schema}), "m.bin");
    for (unsigned way = 0; way < kWaysToRead; ++way)
      seeds.push_back(Seed({kMegatron, way}, {ReadFile("m.idx"), ReadFile("m.bin")}));
  }
  return seeds;
}

void ReadMegatron(Input input, unsigned way) {
  WriteFile("m.idx", input.Part());
  WriteFile("m.bin", input.Rest());
  const Dataset dataset = Dataset::Open({"m.bin"}, {.format = "megatron", .threads = 1});
  ReadEveryRow(dataset, way);
  FirstRows(dataset.Windows("tokens", 3, way + 1));
}

void ReadTfds(std::string_view info, std::string_view features, unsigned way) {
  WriteFile("tfds/dataset_info.json", info);
  WriteOrRemove("tfds/features.json", features);
  ReadEveryRow(Dataset::Open({"tfds"}, {.threads = 1}), way);
}

// A list may name any file at all, so the images are left unread.
void ReadImageList(std::string_view list) {
  WriteFile("a.lst", list);
  const Dataset dataset = Dataset::Open({"a.lst"}, {.columns = Strings{"label", "id"}});
  for (uint64_t row = 0; row < dataset.size(); ++row) CheckedLines(dataset.Take({&row, 1}));
}

void Run(Input input) {
  const unsigned mode = input.Choice(kModes);
  const unsigned way = input.Choice(kWaysToRead);
  Accepts<Error>([&] {
    switch (mode) {
      case kMegatron: return ReadMegatron(input, way);
      case kTfdsInfo: return ReadTfds(input.Rest(), "", 0);
      case kTfdsFeatures: return ReadTfds(kInfo, input.Rest(), way);
      default: return ReadImageList(input.Rest());
    }
  });
}

}  // namespace

const Target kSideFiles{"side_files", Seeds, Run};

}  // namespace headrace::fuzz
