// Packed rows, steps and the everyday verbs from C++. tests/python/views compares many more cases
// with plain lists; these bring the same code under the sanitizers.
#include <numeric>

#include "tests/cpp/support.h"

namespace headrace {
namespace {

class Episodes : public ::testing::Test {
 protected:
  // Row `id` has a list of id % 9 + 1 numbers, which count up from 100 * id, and a name for each.
  Episodes() {
    std::vector<std::string> examples;
    for (int64_t id = 0; id < 200; ++id) {
      std::vector<int64_t> numbers(id % 9 + 1);
      std::iota(numbers.begin(), numbers.end(), 100 * id);
      const std::string name = std::to_string(id);
      ExampleBuilder builder;
      builder.Add("id", std::array{id});
      builder.Add("group", std::array{id / 4});
      builder.Add("numbers", numbers);
      builder.Add("names", std::vector<std::string_view>(numbers.size(), name));
      examples.emplace_back(AsText(builder.Finish()));
      all_numbers_.insert(all_numbers_.end(), numbers.begin(), numbers.end());
    }
    WriteRecords(folder_ / "a.tfrecord", examples);
  }

  [[nodiscard]] Dataset Records() const { return Dataset::Open({folder_ / "a.tfrecord"}); }

  // Returns `view` of the records, once its serialized splits over a cache have the same rows.
  Dataset Checked(const std::function<Dataset(const Dataset&)>& view) const {
    std::string found;
    for (const Dataset& piece : view(Records().Cache("ram")).Splits(3)) {
      found += Lines(Dataset::Deserialize(piece.Serialize()));
    }
    EXPECT_EQ(found, Lines(view(Records())));
    return view(Records());
  }

  static std::vector<int64_t> Numbers(const Dataset& dataset, std::string_view name) {
    const Column column = dataset.ReadColumn(name);
    return {column.Values<int64_t>().begin(), column.Values<int64_t>().end()};
  }

  TempFolder folder_;
  std::vector<int64_t> all_numbers_;
};

TEST_F(Episodes, PackedRowsHoldEachValueOnce) {
  for (const uint64_t length : {4, 16}) {
    const Dataset packed = Checked([&](const Dataset& rows) {
      return rows.PackSequences({"numbers"}, length,
                                {.too_long = TooLong::kSplit, .eos = -1, .fill = -2, .seed = 5});
    });
    std::vector<int64_t> found = Numbers(packed, "numbers");
    EXPECT_EQ(std::erase(found, -1), 200U);
    EXPECT_LT(std::erase(found, -2), 2 * length);
    std::ranges::sort(found);
    EXPECT_EQ(found, all_numbers_);
  }
  EXPECT_CONTAINS(
      MessageOf<UsageError>([&] { std::ignore = Records().PackSequences({"numbers"}, 8); }),
      "row 8");
}

TEST_F(Episodes, WindowsEndEachDocumentAndCountItsPositions) {
  const Dataset windows = Checked([](const Dataset& rows) {
    return rows.Windows({"numbers"}, 4, {.eos = -1, .positions = true});
  });
  const Batch batch = windows.Take(std::array<uint64_t, 2>{0, 1});
  EXPECT_TRUE(std::ranges::equal(batch["numbers"].Values<int64_t>(),
                                 std::array{0, -1, 100, 101, -1, 200, 201, 202}));
  EXPECT_TRUE(std::ranges::equal(batch["position_ids"].Values<int32_t>(),
                                 std::array{0, 1, 0, 1, 0, 0, 1, 2}));
}

TEST_F(Episodes, StepsAreClampedToTheirRowOrRun) {
  const Dataset steps = Checked(
      [](const Dataset& rows) { return rows.Steps({{"numbers", {-1, 0, 2}}, {"names", {0, 1}}}); });
  EXPECT_EQ(steps.size(), all_numbers_.size());
  EXPECT_EQ(Numbers(steps.Slice(3, 2), "numbers"),
            (std::vector<int64_t>{200, 200, 202, 200, 201, 202}));

  const Dataset runs = Checked([](const Dataset& rows) {
    return rows.Steps({{"id", {-1, 1}}, {"names", {0, 1}}}, "group");
  });
  EXPECT_EQ(Numbers(runs.Slice(3, 2), "id"), (std::vector<int64_t>{2, 3, 4, 5}));
}

TEST_F(Episodes, AMixThatAdvancesGivesEveryRowOnceBeforeAnyTwice) {
  const Dataset mixed = Checked([](const Dataset& rows) {
    return Dataset::Mix({rows.Slice(0, 40), rows.Slice(40, 160)}, std::array{1.0, 4.0}, 50, 1,
                        {.advance = true, .source_column = "source"});
  });
  const Dataset epochs =
      Dataset::Concat({mixed.AtEpoch(0), mixed.AtEpoch(1), mixed.AtEpoch(2), mixed.AtEpoch(3)});
  std::vector<int64_t> found = Numbers(epochs, "id");
  std::ranges::sort(found);
  EXPECT_EQ(found, Numbers(Records(), "id"));
}

TEST_F(Episodes, AreFilteredSplitSampledRenamedAndJoined) {
  const auto is_even = [](const Batch& batch) {
    std::vector<bool> kept;
    for (const int64_t id : batch["id"].Values<int64_t>()) kept.push_back(id % 2 == 0);
    return kept;
  };
  const Dataset chain = Checked([&](const Dataset& rows) {
    const Dataset copies = rows.WithColumns({{"id"}}).Rename({{"id", "copy"}});
    const Dataset joined = rows.Join(copies.Scan().Next().value()).Shuffle(1);
    const Dataset test = joined.Filter(is_even, {{"id"}}).TrainTestSplit(0.5, 2, "group").second;
    return test.Sample(std::vector(test.size(), 1.0), 30);
  });
  const std::vector<int64_t> ids = Numbers(chain, "id");
  EXPECT_EQ(ids.size(), 30U);
  EXPECT_EQ(Numbers(chain, "copy"), ids);
  EXPECT_TRUE(std::ranges::all_of(ids, [](int64_t id) { return id % 2 == 0; }));
}

}  // namespace
}  // namespace headrace
