// Packs, as they are stored, as other types, and in windows.
#include "column/builder.h"
#include "column/types.h"
#include "io/source.h"
#include "pack/writer.h"
#include "tests/cpp/values.h"
#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

Strings Seeds() {
  const std::vector<Feature> types = {
      {DType::kInt64},
      {DType::kFloat32, {2}, true},
      {DType::kBool, {}, true},
      {DType::kUInt16, {kRagged}},
      {DType::kInt32, {9}, true},
      {DType::kInt8, {kRagged, 2}},
      {DType::kFloat64, {2, kRagged}, true},
      {DType::kString},
      {DType::kBytes, {kRagged}, true},
      {DType::kBytes, {kRagged, 2}},
      {DType::kNull, {}, true},
  };
  std::mt19937_64 random(1);
  Strings seeds;
  for (unsigned i = 0; i < 6 * types.size(); ++i) {
    const Schema schema = {{"a", types[i % types.size()]}, {"b", types[random() % types.size()]}};
    MemorySink sink;
    PackWriter writer(sink, schema);
    // Maps and dictionaries need some rows to be worth it.
    const size_t rows = i % 3 == 0 ? 120 : 1 + random() % 20;
    writer.Write(EncodedGroup(RandomBatch(schema, rows, random), {static_cast<Codec>(i % 4)}));
    if (i % 2 == 1) writer.Write(EncodedGroup(RandomBatch({schema[0]}, 2, random)));
    writer.Finish({{"key", "value"}});
    seeds.push_back(Seed({i}, {TextOf(sink.buffer)}));
  }
  const auto add = [&](const Batch& batch, Codec codec) {
    MemorySink sink;
    PackWriter writer(sink, *batch.schema);
    writer.Write(EncodedGroup(batch, {codec}));
    writer.Finish({});
    seeds.push_back(Seed({static_cast<unsigned>(seeds.size())}, {TextOf(sink.buffer)}));
  };
  // These call for exceptions, lists and slopes in the pages.
  for (const Kind kind :
       {Kind::kSparse, Kind::kOutliers, Kind::kShortRuns, Kind::kSorted, Kind::kDecimals}) {
    for (const Codec codec : {Codec::kAuto, Codec::kZstd}) {
      const DType dtype = kind == Kind::kDecimals ? DType::kFloat64 : DType::kInt64;
      Batch batch = EmptyBatch(std::make_shared<Schema>(Schema{{"a", {dtype}}}));
      batch.num_rows = batch.columns[0]->rows = 300;
      batch.columns[0]->values = MakeValues(kind, dtype, batch.num_rows, random);
      add(batch, codec);
    }
  }
  for (unsigned way = 0; way < kWaysToRead + 3; ++way)
    add(RepeatingBatch(4 + 5 * way, random), Codec::kAuto);
  return seeds;
}

void Run(Input input) {
  const unsigned way = input.Choice(kWaysToRead + 3);
  WriteFile("a.hrp", input.Rest());
  Accepts<Error>([&] {
    if (way == kWaysToRead + 2) return VerifyAndRepair("a.hrp", {.format = "pack", .threads = 1});
    const Dataset dataset = Dataset::Open({"a.hrp"}, {.format = "pack", .threads = 1});
    if (way < kWaysToRead) return ReadEveryRow(dataset, way);
    if (!FirstRows(dataset)) return;
    const Dataset first = dataset.Slice(0, std::min<uint64_t>(dataset.size(), 16));
    FirstRows(way == kWaysToRead
                  ? first.Windows("a", 5, 3)
                  : first.WithColumns({}, Schema{{"a", {DType::kFloat64, {kRagged}, true}}}));
  });
}

}  // namespace

const Target kPack{"pack", Seeds, Run};

}  // namespace headrace::fuzz
