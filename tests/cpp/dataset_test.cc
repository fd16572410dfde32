#include "tests/cpp/faulty_system.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

std::vector<int64_t> Ids(const Batch& batch) {
  const std::span<const int64_t> ids = batch["id"].Values<int64_t>();
  return {ids.begin(), ids.end()};
}

class Shards : public testing::Test {
 protected:
  Shards() {
    WriteRecords(folder / "a.tfrecord", SampleExamples(700));
    WriteRecords(folder / "b.tfrecord", {});
    WriteRecords(folder / "c.tfrecord", SampleExamples(300, 700));
  }

  [[nodiscard]] Dataset Open(const OpenOptions& options = {}) const {
    return Dataset::Open({folder / "*.tfrecord"}, options);
  }
  [[nodiscard]] Dataset Packed(const ConvertOptions& options = {}) const {
    return Dataset::Open(Convert(Open(), folder / "p.hrp", options));
  }

  TempFolder folder;
};

TEST_F(Shards, AreOneTableWithAnExactSchema) {
  const Dataset dataset = Open();
  EXPECT_EQ(dataset.size(), 1000U);
  std::string types;
  for (const auto& [name, type] : dataset.schema()) types += name + ':' + ToString(type) + ' ';
  EXPECT_EQ(types,
            "id:int64 name:bytes pair:int64[2] score:float32? tags:bytes[*]? tokens:int64[*] ");
  EXPECT_EQ(Ids(dataset.Take(std::array<uint64_t, 5>{999, 699, 700, 3, 3})),
            (std::vector<int64_t>{999, 699, 700, 3, 3}));
  EXPECT_THROW((void)dataset.Take(std::array<uint64_t, 1>{1000}), IndexError);
  EXPECT_THROW((void)dataset.Take({})["nothing"], KeyError);
}

TEST_F(Shards, ConvertBackAndForthUnchanged) {
  const std::string expected = Lines(Open());
  const Dataset packs = Packed({.shards = 3});
  EXPECT_EQ(packs.schema(), Open().schema());
  EXPECT_EQ(Lines(packs), expected);
  EXPECT_EQ(Lines(Dataset::Open(Convert(packs, folder / "back.tfrec"))), expected);
  EXPECT_EQ(ReadFile(Convert(Open(), folder / "joined.tfrec")[0]),
            ReadFile(folder / "a.tfrecord") + ReadFile(folder / "c.tfrecord"));
  EXPECT_EQ(ReadFile(Convert(packs, folder / "rows.jsonl")[0]), expected);
}

TEST_F(Shards, GiveTheSamePackWhateverTheThreadsAndTheCache) {
  const Schema schema = Open().schema();
  const std::string indexed = ReadFile(Convert(Open({.threads = 1}), folder / "1.hrp")[0]);
  for (const fs::path& path : folder.CacheFiles()) fs::remove(path);
  EXPECT_EQ(ReadFile(Convert(Open({.schema = schema, .threads = 5}), folder / "5.hrp")[0]),
            indexed);
  EXPECT_TRUE(folder.CacheFiles().empty());
}

TEST_F(Shards, TakeASchemaAlikeAsRecordsAndAsPacks) {
  const Schema schema = {{"score", {DType::kFloat64, {1}, false, std::vector{-1.0}}},
                         {"id", {DType::kUInt16}},
                         {"name", {DType::kString}},
                         {"absent", {DType::kInt64, {}, true}}};
  const std::string expected = R"({"score":[-1.0],"id":4,"name":"16","absent":null})"
                               "\n";
  EXPECT_EQ(Lines(Open({.schema = schema}).Slice(4, 1)), expected);
  EXPECT_EQ(Lines(Packed().Slice(4, 1).WithColumns({}, schema)), expected);
  const Schema narrow = {{"id", {DType::kUInt8}}};
  EXPECT_CONTAINS(MessageOf([&] { Lines(Open({.schema = narrow})); }),
                  "a.tfrecord: record 256 at byte ");
  EXPECT_CONTAINS(MessageOf([&] { Lines(Packed().WithColumns({}, narrow)); }),
                  "p.hrp: record 256: column \"id\": uint8 cannot");
}

TEST_F(Shards, ViewsSurviveSerializing) {
  const Dataset view =
      Open({.columns = std::vector<std::string>{"id"}}).Slice(990, 50, -10).Select({1, 49, 1});
  EXPECT_EQ(Lines(Dataset::Deserialize(view.Serialize())),
            "{\"id\":980}\n{\"id\":500}\n{\"id\":980}\n");
  EXPECT_THROW((void)view.Slice(0, 4), IndexError);
}

TEST_F(Shards, ADamagedIndexIsBuiltAgain) {
  const std::string expected = Lines(Open());
  ASSERT_EQ(folder.CacheFiles().size(), 3U);
  for (const size_t percent : {0, 1, 50, 95, 99}) {
    for (const fs::path& path : folder.CacheFiles()) {
      std::string bytes = ReadFile(path);
      bytes[bytes.size() * percent / 100] ^= 4;
      WriteFile(path, percent == 95 ? bytes.substr(0, 100) : bytes);
    }
    EXPECT_EQ(Lines(Open()), expected) << percent;
  }
}

TEST_F(Shards, AFileThatChangesIsNoticed) {
  const auto rewrite = [&](int64_t id) {
    ExampleBuilder builder;
    builder.Add("id", std::array{id});
    RecordWriter writer(folder / "x", {.atomic = false});
    writer.WriteRecord(builder.Finish());
    writer.Close();
    fs::last_write_time(folder / "x", fs::file_time_type());
  };
  rewrite(1);
  const Dataset before = Dataset::Open({folder / "x"});
  EXPECT_EQ(Lines(before), "{\"id\":1}\n");
  rewrite(2);
  EXPECT_CONTAINS(MessageOf([&] { Lines(before); }), "has changed since the file was indexed");
  const Dataset after = Dataset::Open({folder / "x"});
  EXPECT_EQ(Lines(after), "{\"id\":2}\n");
  fs::resize_file(folder / "x", 5);
  EXPECT_CONTAINS(MessageOf([&] { Lines(after); }), "shrank");
}

TEST_F(Shards, AreReadPieceByPieceIfTheSystemWillNotGatherThem) {
  const Dataset dataset = Open({.threads = 1});
  const std::array<uint64_t, 5> rows = {600, 3, 300, 9, 77};
  const std::string gathered = Lines(dataset.Take(rows));
  const FaultySystem system({.kind = Faults::Kind::kFail, .call = 0});
  EXPECT_EQ(Lines(dataset.Take(rows)), gathered);
  EXPECT_EQ(FaultySystem::calls(),
            (std::vector<std::string>{"gather", "pread", "pread", "pread", "pread", "pread"}));
}

TEST_F(Shards, AFailedConversionLeavesNothingBehind) {
  const std::vector<std::string> before = folder.Names();
  const Dataset too_narrow = Open({.schema = Schema{{"id", {DType::kUInt8}}}});
  EXPECT_THROW(Convert(too_narrow, folder / "out.hrp", {.shards = 8}), DataError);
  EXPECT_THROW(Convert(Open(), folder / "c.tfrecord"), UsageError);
  EXPECT_EQ(folder.Names(), before);
}

std::vector<int64_t> EpochIds(Loader& loader) {
  std::vector<int64_t> ids;
  BatchStream batches = loader.Iterate();
  while (const std::optional<Batch> batch = batches.Next()) {
    EXPECT_TRUE(std::ranges::equal(Ids(*batch), batch->step->indices));
    std::ranges::copy(Ids(*batch), std::back_inserter(ids));
  }
  return ids;
}

TEST_F(Shards, ShuffleTheSameFromRecordsAndPacksOnAnyThreads) {
  Loader records(Open({.threads = 1}), {.batch_size = 64, .shuffle = true, .seed = 3});
  Loader packs(Dataset::Open(Convert(Open(), folder / "p.hrp"), {.threads = 6}),
               {.batch_size = 10, .shuffle = true, .seed = 3});
  std::vector<int64_t> first = EpochIds(records);
  EXPECT_EQ(EpochIds(packs), first);
  EXPECT_EQ(records.epoch(), 1U);
  EXPECT_NE(EpochIds(records), first);
  Loader stored(Packed({.shuffle = true, .seed = 3}), {.batch_size = 1000});
  EXPECT_EQ(Ids(stored[0]), first);
  std::ranges::sort(first);
  Loader in_order(Open(), {.batch_size = 33});
  EXPECT_EQ(EpochIds(in_order), first);
}

TEST_F(Shards, RanksTakeEqualStepsAndShareOutEachStep) {
  const Dataset ten = Open().Slice(0, 10);
  const auto steps_of = [&](uint64_t rank, Remainder remainder) {
    const Loader loader(ten,
                        {.batch_size = 2, .rank = rank, .world_size = 4, .remainder = remainder});
    std::vector<std::vector<int64_t>> steps;
    for (uint64_t step = 0; step < loader.size(); ++step) steps.push_back(Ids(loader[step]));
    return steps;
  };
  using Steps = std::vector<std::vector<int64_t>>;
  EXPECT_EQ(steps_of(1, Remainder::kKeep), (Steps{{1, 5}, {9}}));
  EXPECT_EQ(steps_of(3, Remainder::kKeep), (Steps{{3, 7}, {}}));
  EXPECT_EQ(steps_of(1, Remainder::kDrop), (Steps{{1, 5}}));
  EXPECT_EQ(steps_of(1, Remainder::kPad), (Steps{{1, 5}, {9, 3}}));
  EXPECT_THROW(Loader(ten, {.rank = 1}), UsageError);
}

}  // namespace
}  // namespace headrace
