#include "tests/cpp/support.h"
#include "views/sequences/window_map.h"

namespace headrace {
namespace {

TEST(WindowMap, ThePartsOfEachWindowAreItsValuesInOrder) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 500; ++round) {
    Partition rows;
    std::vector<std::pair<uint64_t, uint64_t>> joined;  // each value's row, and place in it
    for (uint64_t row = 0, count = random() % 12; row < count; ++row) {
      rows.Add(random() % 3 == 0 ? 0 : random() % 20);
      for (uint64_t i = 0; i < rows[row].size(); ++i) joined.emplace_back(row, i);
    }
    const WindowGrid options = {1 + random() % 15, 1 + random() % 15, random() % 4};
    const WindowMap map(rows, options);
    uint64_t window = 0;
    for (uint64_t at = options.skip; at + options.length <= joined.size(); at += options.stride) {
      decltype(joined) found;
      map.ForEachPart(window, [&](uint64_t row, Range values, uint64_t place) {
        EXPECT_EQ(place, found.size());
        EXPECT_GT(values.size(), 0U);
        for (uint64_t i = values.begin; i < values.end; ++i) found.emplace_back(row, i);
      });
      ASSERT_TRUE(std::ranges::equal(found, std::span(joined).subspan(at, options.length)));
      EXPECT_EQ(map.Rows(window).begin, found.front().first);
      EXPECT_EQ(map.Rows(window++).end, found.back().first + 1);
    }
    ASSERT_EQ(map.size(), window);
  }
}

TEST(Windows, AreTheSameFromRecordsAPackMegatronAndCaches) {
  const TempFolder folder;
  WriteRecords(folder / "a.tfrecord", SampleExamples(400));
  const Dataset records = Dataset::Open({folder / "a.tfrecord"});
  const Dataset tokens = records.WithColumns(std::vector<std::string>{"tokens"});
  const Dataset windows = records.Windows("tokens", 17, 11);

  const Batch documents = tokens.Scan().Next().value();
  const auto all = documents["tokens"].Values<int64_t>();
  ASSERT_EQ(windows.size(), (all.size() - 17) / 11 + 1);
  const Batch fifth = windows.Take(std::array<uint64_t, 1>{5});
  EXPECT_TRUE(std::ranges::equal(fifth["tokens"].Values<int64_t>(), all.subspan(55, 17)));

  const std::string expected = Lines(windows);
  for (const Dataset& source : {Dataset::Open(Convert(records, folder / "a.hrp", {.shards = 3})),
                                Dataset::Open(Convert(tokens, folder / "b.bin", {.shards = 3})),
                                records.Cache("ram"), records.Cache(folder / "cache")}) {
    std::string found;
    for (const Dataset& piece : source.Windows("tokens", 17, 11).Splits(4)) {
      found += Lines(Dataset::Deserialize(piece.Serialize()));
    }
    EXPECT_EQ(found, expected);
  }
}

TEST(Windows, WithOtherColumnsSurviveSerializing) {
  const TempFolder folder;
  WriteRecords(folder / "a.tfrecord", SampleExamples(50));
  const Dataset windows = Dataset::Open({folder / "a.tfrecord"}).Windows("id", 2).Slice(1, 2);
  const Dataset cast = windows.WithColumns({}, Schema{{"id", {DType::kInt8, {kRagged}}}});
  const Dataset copy = Dataset::Deserialize(cast.Serialize());
  EXPECT_EQ(copy.schema(), cast.schema());
  const Batch batch = copy.Scan().Next().value();
  EXPECT_TRUE(std::ranges::equal(batch["id"].Values<int8_t>(), std::array{2, 3, 4, 5}));
  EXPECT_THROW((void)windows.Windows("id", 0), UsageError);
  EXPECT_THROW((void)windows.Windows("id", 1, 0), UsageError);
}

}  // namespace
}  // namespace headrace
