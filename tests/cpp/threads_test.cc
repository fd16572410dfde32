// All that runs on several threads at once. This file alone is also built with ThreadSanitizer.
#include <atomic>
#include <latch>
#include <thread>

#include "base/pipeline.h"
#include "dataset/repair.h"
#include "dataset/side_indexes.h"
#include "dataset/verify.h"
#include "tests/cpp/support.h"
#include "tests/cpp/values.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kThreads = 4;

// Runs `work(0)`, `work(1)` and so on, each on a thread, starting together.
void AtOnce(const std::function<void(unsigned)>& work) {
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  for (unsigned i = 0; i < kThreads; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      work(i);
    });
  }
}

TEST(Pipeline, KeepsOrderAndRunsNoFurtherAheadThanItsDepth) {
  for (const unsigned threads : {1, 2, 5}) {
    std::atomic<uint64_t> asked = 0;
    const auto work = [&](uint64_t i) {
      EXPECT_LT(i, asked + 4);
      if (i % 7 == 0) std::this_thread::yield();
      return i;
    };
    Pipeline<uint64_t> pipeline(NumberedTasks(500, work), threads, 4);
    while (asked < 500) {
      const uint64_t expected = asked++;
      ASSERT_EQ(pipeline.Next(), expected);
    }
    EXPECT_EQ(pipeline.Next(), std::nullopt);
    EXPECT_EQ(pipeline.Next(), std::nullopt);
  }
}

TEST(Pipeline, ThrowsATasksErrorInItsTurnAndThenEnds) {
  auto pipeline = InParallel(
      NumberedTasks(100, [](uint64_t i) { return i < 3 ? i : throw DataError(std::to_string(i)); }),
      4);
  for (uint64_t i = 0; i < 3; ++i) EXPECT_EQ(pipeline.Next(), i);
  EXPECT_EQ(MessageOf([&] { pipeline.Next(); }), "3");
  EXPECT_EQ(pipeline.Next(), std::nullopt);
}

TEST(Pipeline, AnInterruptInTheConsumersTaskDoesNotWaitForAnEarlierTask) {
  static bool is_interrupted = false;
  SetInterruptCheck([] {
    if (std::exchange(is_interrupted, false)) throw DataError("interrupted");
  });
  std::latch first_has_begun(1);
  const auto work = [&](uint64_t i) {
    if (i == 0) first_has_begun.count_down();
    if (i == 1) is_interrupted = true;
    for (int waits = 0; waits < 10'000; ++waits) {
      CheckInterrupt();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return i;
  };
  auto pipeline = InParallel(NumberedTasks(2, work), 2);
  first_has_begun.wait();
  EXPECT_EQ(MessageOf([&] { pipeline.Next(); }), "interrupted");
  EXPECT_EQ(pipeline.Next(), std::nullopt);
  SetInterruptCheck(nullptr);
}

TEST(Map, KeepsTheOrderOfBatchesThatThreadsMakeAndItsPackIsPackedByThreads) {
  const TempFolder folder;
  WriteRecords(folder / "a", SampleExamples(500));
  const Dataset rows = Dataset::Open({folder / "a"}, {.threads = kThreads});
  const Dataset mapped = rows.Map([](const Batch& batch) { return batch; }, folder / "a.hrp", 7);
  ASSERT_EQ(Lines(mapped), Lines(rows));

  const Dataset packed = mapped.PackSequences({"tokens"}, 64, {.too_long = TooLong::kSplit});
  const std::string expected = Lines(packed);
  AtOnce([&](unsigned) {
    Loader loader(packed, {.batch_size = 3});
    EXPECT_EQ(Rest(loader), expected);
  });
}

TEST(VarLenArray, ThreadsAppendAndReadAtOnce) {
  const TempFolder folder;
  for (const fs::path& path : {fs::path(), folder / "rows"}) {
    VarLenArray array(DType::kBytes, {.path = path});
    AtOnce([&](unsigned thread) {
      for (size_t i = 0; i < 2000; ++i) {
        const std::string row(i * 37 % 300, static_cast<char>('a' + thread));
        ASSERT_EQ(AsText(array[array.Append(AsBytes(row))].bytes), row);
      }
      array.Flush();
    });
    EXPECT_EQ(array.size(), 2000 * kThreads);
  }
}

TEST(VarLenFile, ARowBeingOverwrittenIsNotTakenForDamaged) {
  const TempFolder folder;
  VarLenArray writer(DType::kBytes, {.path = folder / "rows"});
  writer.Append(AsBytes(std::string(20'000, 'a')));
  writer.Flush();
  const VarLenArray reader = VarLenArray::Open(folder / "rows");
  std::atomic<bool> done = false;
  const std::jthread thread([&] {
    for (int i = 0; i < 1000; ++i) writer.Set(0, AsBytes(std::string(20'000, "ab"[i % 2])));
    done = true;
  });
  while (!done) ASSERT_EQ(reader[0].bytes.size(), 20'000);
  EXPECT_EQ(AsText(reader[0].bytes), std::string(20'000, 'b'));
}

TEST(CompressedBuffer, ThreadsEncodeItAndShareItsDictionary) {
  std::mt19937_64 random(1);
  constexpr uint64_t kCount = 600'000;  // enough for two tasks of decoding
  const Buffer values = MakeValues(Kind::kFewDistinct, DType::kInt64, kCount, random);
  const CompressedBuffer buffer =
      CompressedBuffer::Compress(values.bytes(), DType::kInt64, {kCount}, {}, kThreads);
  AtOnce([&](unsigned thread) {
    std::vector<std::byte> out(thread == 0 ? values.size() : 8 * 5000);
    buffer.DecompressRange(0, out, 2);
    EXPECT_TRUE(AsText(values.bytes()).starts_with(AsText(out)));
  });
}

TEST(BatchCalls, ThreadsTakeABufferEach) {
  std::mt19937_64 random(2);
  const Buffer values = MakeValues(Kind::kShortRuns, DType::kInt32, 100'000, random);
  const std::vector<ByteSpan> inputs(8, values.bytes());
  std::vector<std::vector<std::byte>> rooms(
      2 * inputs.size(), std::vector<std::byte>(MaxCompressedSize(values.size(), {})));
  const std::vector<std::span<std::byte>> all(rooms.begin(), rooms.end());
  const auto outputs = std::span(all).last(inputs.size());
  std::vector<ByteSpan> streams;
  for (const BatchResult& result :
       CompressBatch(inputs, std::span(all).first(inputs.size()), {}, kThreads))
    streams.emplace_back(all[streams.size()].first(result.size));
  DecompressBatch(streams, outputs, StreamFormat::kHeadrace, kThreads);
  for (const ByteSpan output : outputs)
    EXPECT_TRUE(AsText(output).starts_with(AsText(values.bytes())));
}

// Two files, of which the first is large enough for all threads to index it together.
class Threads : public testing::TestWithParam<std::string> {
 protected:
  static constexpr uint64_t kRows = 640;

  Threads() {
    std::vector<std::string> payloads;
    ExampleBuilder builder;
    for (int64_t id = 0; id < int64_t{kRows}; ++id) {
      builder.Add("id", std::array{id});
      builder.Add("tokens", std::vector<int64_t>(id % 7, id));
      builder.Add("tag", std::array<std::string_view, 1>{id % 2 == 0 ? "even" : "odd"});
      builder.Add("pad", std::array<std::string_view, 1>{std::string(4000, 'p')});
      payloads.emplace_back(AsText(builder.Finish()));
    }
    WriteRecords(folder / "all", payloads);
    const Dataset all = Dataset::Open({folder / "all"});
    Convert(all.Slice(0, kRows - 40), paths[0]);
    Convert(all.Slice(kRows - 40, 40), paths[1]);
    for (const fs::path& index : folder.CacheFiles()) fs::remove(index);
  }

  [[nodiscard]] Dataset Open(OpenOptions options = {}) const {
    options.columns = {"id", "tokens", "tag"};
    options.threads = kThreads;
    return Dataset::Open(paths, options);
  }

  // Checks that each row is whole, and gives their ids.
  static std::vector<uint64_t> Ids(const Batch& batch) {
    std::vector<uint64_t> ids;
    std::vector<int64_t> tokens;
    for (const int64_t id : batch["id"].Values<int64_t>()) {
      EXPECT_EQ(batch["tag"].String(ids.size()), id % 2 == 0 ? "even" : "odd");
      tokens.insert(tokens.end(), id % 7, id);
      ids.push_back(id);
    }
    EXPECT_TRUE(std::ranges::equal(batch["tokens"].Values<int64_t>(), tokens));
    return ids;
  }

  static void ExpectEveryRow(const Dataset& dataset) {
    uint64_t next = 0;
    BatchStream batches = dataset.Scan();
    while (const std::optional<Batch> batch = batches.Next()) {
      for (const uint64_t id : Ids(*batch)) ASSERT_EQ(id, next++);
    }
    EXPECT_EQ(next, kRows);
  }

  TempFolder folder;
  std::vector<fs::path> paths = {folder / ("a." + GetParam()), folder / ("b." + GetParam())};
};

INSTANTIATE_TEST_SUITE_P(, Threads, testing::Values("tfrecord", "gz", "rec", "hrp"),
                         [](const auto& each) { return each.param; });

TEST_P(Threads, ShareADataSetFromItsFirstUseOn) {
  const Dataset dataset = Open();
  const Dataset windows = Open().Windows("tokens", 5);
  AtOnce([&](unsigned thread) {
    const std::vector<uint64_t> rows = {kRows - 1, thread, 300, thread};
    for (int round = 0; round < 3; ++round) EXPECT_EQ(Ids(dataset.Take(rows)), rows);
    EXPECT_EQ(Lines(windows.Slice(0, 1)), "{\"tokens\":[1,2,2,3,3],\"document_starts\":[0,1,3]}\n");
    EXPECT_EQ(dataset.Describe().rows, kRows);
    ExpectEveryRow(thread % 2 == 0 ? dataset : Dataset::Deserialize(dataset.Serialize()));
  });
}

TEST_P(Threads, ReadInOrderWithNoIndexOrSkippingDamage) {
  const Schema schema = {
      {"id", {DType::kInt64}}, {"tokens", {DType::kInt64, {kRagged}}}, {"tag", {DType::kBytes}}};
  ExpectEveryRow(Open({.schema = schema}));
  EXPECT_TRUE(folder.CacheFiles().empty());
  ExpectEveryRow(Open({.skip_damage = true}));
}

TEST_P(Threads, RebuildADamagedIndexWhileOthersReadThroughIt) {
  if (GetParam() == "hrp") GTEST_SKIP() << "a pack has no index";
  ASSERT_EQ(Open().size(), kRows);
  for (const fs::path& index : folder.CacheFiles()) {
    std::string bytes = ReadFile(index);
    bytes[40] ^= 1;  // in the first row group, which is checked only once it is used
    WriteFile(index, bytes);
  }
  const Dataset dataset = Open();
  AtOnce([&](unsigned /*thread*/) { ExpectEveryRow(dataset); });
  EXPECT_EQ(WriteSideIndexes(paths, IndexKind::kSidecar, {.threads = kThreads}).size(), 2U);
  ExpectEveryRow(Open());
}

TEST_P(Threads, VerifyAndRepairADamagedFile) {
  const auto verify = [&] { return Verify(paths, {.threads = kThreads}, [](const Fault&) {}); };
  EXPECT_EQ(verify().records, kRows);
  std::string bytes = ReadFile(paths[1]);
  bytes.resize(bytes.size() - 3);
  WriteFile(paths[1], bytes);
  EXPECT_FALSE(verify().faults.empty());
  EXPECT_GT(Repair(paths[1], folder / "repaired", {.threads = kThreads}).records, 0U);
}

TEST_P(Threads, PrefetchWhileAnotherSavesTheStateAndAnotherLetsBatchesGo) {
  const Dataset dataset = Open();
  for (const std::optional<uint64_t> block_size : {std::optional<uint64_t>(), {8}}) {
    Loader loader(dataset, {.batch_size = 32, .shuffle = true, .block_size = block_size});
    std::jthread saver([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        EXPECT_EQ(Loader::Deserialize(loader.Serialize()).state().position % 32, 0U);
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
    });
    std::set<uint64_t> seen;
    std::jthread holder;
    BatchStream batches = loader.Iterate();
    while (std::optional<Batch> batch = batches.Next()) {
      seen.insert(batch->step->indices.begin(), batch->step->indices.end());
      holder =
          std::jthread([held = std::move(*batch)] { EXPECT_EQ(Ids(held), held.step->indices); });
    }
    EXPECT_EQ(seen.size(), kRows);
    EXPECT_EQ(loader.Iterate().Next()->step->epoch, 1U);  // and that pass is left early
  }
}

TEST_P(Threads, ReadAMixOfFilesAndTheirCachesOnSeveralRanks) {
  const Dataset files = Open();
  const Dataset mixed = Dataset::Mix({files, files.Cache("ram")}, std::array{1.0, 3.0}, 200);
  AtOnce([&](unsigned rank) {
    Loader loader(mixed, {.batch_size = 10,
                          .shuffle = true,
                          .rank = rank,
                          .world_size = kThreads,
                          .block_size = rank % 2 == 0 ? std::optional<uint64_t>(4) : std::nullopt});
    std::string expected;
    for (uint64_t step = 0; step < loader.size(); ++step) expected += Lines(loader[step]);
    EXPECT_EQ(Rest(loader), expected);
  });
}

TEST_P(Threads, EncodeTheRowGroupsOfOnePack) {
  if (GetParam() != "tfrecord") GTEST_SKIP() << "the source makes no difference";
  const Dataset whole = Dataset::Open(paths, {.threads = kThreads});
  const Dataset large = Dataset::Mix({whole}, std::array{1.0}, 14 * kRows);
  const Dataset pack =
      Dataset::Open(Convert(large, folder / "large.hrp", {.codec = {Codec::kNone}}));
  ExpectEveryRow(pack.Slice(13 * kRows, kRows));
}

TEST_P(Threads, ConvertAndBuildOneCacheAtOnce) {
  const Dataset files = Open();
  AtOnce([&](unsigned thread) {
    ExpectEveryRow(files.Cache(folder / "cache.hrp"));
    const std::string name = std::array{"0.tfrecord", "1.gz", "2.rec", "3.hrp"}[thread];
    ExpectEveryRow(Dataset::Open(Convert(files, folder / name, {.shards = 2})));
  });
}

}  // namespace
}  // namespace headrace
