// What every view gets from View, whatever it does to the rows.
#include "image/png.h"
#include "tests/cpp/support.h"
#include "views/view.h"

namespace headrace {
namespace {

// Has the rows of its base, each of which holds the epoch that it is read in.
class EpochView final : public View {
 public:
  explicit EpochView(TablePtr from) : View(std::move(from)) {}

  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<Reader>(epoch);
  }
  [[nodiscard]] uint64_t fingerprint() const override { return 0; }
  void Save(Recipe& /*recipe*/) const override { throw UsageError("this view is not saved"); }

 private:
  class Reader final : public TableReader {
   public:
    explicit Reader(uint64_t epoch) : epoch_(epoch) {}

    void Read(std::span<const uint64_t> rows,
              std::span<const std::shared_ptr<Column>> columns) override {
      for (size_t i = 0; i < rows.size(); ++i) columns[0]->values.AppendValue(epoch_);
      columns[0]->rows += rows.size();
    }
    void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
      std::fill_n(sizes, rows.size(), 0);
    }

   private:
    uint64_t epoch_;
  };

  std::shared_ptr<const Schema> schema_ =
      std::make_shared<const Schema>(Schema{{"epoch", {DType::kInt64}}});
};

TEST(Views, PassALoadersEpochDownAndReadEpochZeroOtherwise) {
  const TempFolder folder;
  WriteRecords(folder / "a", SampleExamples(40));
  const Dataset epochs(std::make_shared<EpochView>(Dataset::Open({folder / "a"}).table()));
  const std::vector<Dataset> views = {
      epochs,
      epochs.Slice(1, 30).Select({5, 2, 2}),
      epochs.WithColumns({}, epochs.schema()),
      epochs.Windows("epoch", 3),
      Dataset::Mix({epochs, epochs}, std::array{1.0, 2.0}),
  };
  const auto last_of = [](const Batch& batch) { return batch["epoch"].Values<int64_t>().back(); };
  for (const Dataset& view : views) {
    for (const std::optional<uint64_t> block_size : {std::optional<uint64_t>(), {4}}) {
      Loader loader(view, {.batch_size = 2, .shuffle = true, .epoch = 7, .block_size = block_size});
      EXPECT_EQ(last_of(loader[1]), 7);
      loader.SetEpoch(9);
      EXPECT_EQ(last_of(loader.Iterate().Next().value()), 9);
    }
    EXPECT_EQ(last_of(view.Take(std::array<uint64_t, 1>{1})), 0);
    EXPECT_EQ(last_of(view.Scan().Next().value()), 0);
  }
}

TEST(Views, TakeTheirSettingsFromAllTheirBasesAndKeepThemOutOfACachesKey) {
  const TempFolder folder;
  WriteRecords(folder / "a", SampleExamples(40));
  const auto mix = [&](const OpenOptions& first, const OpenOptions& second) {
    return Dataset::Mix(
        {Dataset::Open({folder / "a"}, first), Dataset::Open({folder / "a"}, second)},
        std::array{1.0, 1.0});
  };
  const OpenOptions few{.threads = 1};
  const OpenOptions many{.threads = 9, .mmap = false};
  for (const Dataset& mixed : {mix(few, many), mix(many, few)}) {
    EXPECT_EQ(Loader(mixed.Slice(0, 5), {}).threads(), 9);
    EXPECT_FALSE(mixed.table()->traits().may_map);
  }
  const auto key_of = [](const Dataset& dataset) {
    Recipe key{.is_key = true};
    dataset.table()->Save(key);
    return std::string(AsText(key.bytes.bytes()));
  };
  EXPECT_EQ(key_of(mix(few, many)), key_of(mix(few, few)));
  EXPECT_NE(key_of(mix(few, few)), key_of(mix(few, {.skip_damage = true})));
}

TEST(Images, AreDecodedFlippedAndSerializedFromCpp) {
  const TempFolder folder;
  const std::string png = EncodePng(AsBytes("abcdef"), {1, 2});
  ExampleBuilder builder;
  builder.Add("image", std::array<std::string_view, 1>{png});
  WriteRecords(folder / "a", std::vector(20, std::string(AsText(builder.Finish()))));
  const Dataset images =
      Dataset::Open({folder / "a"}).Images("image", {.flip = true, .box_column = "box"});
  const Batch batch =
      Loader(Dataset::Deserialize(images.Serialize()), {.batch_size = 20, .epoch = 4})[0];
  std::string expected;
  for (size_t row = 0; row < 20; ++row)
    expected += batch["box"].Values<int32_t>()[5 * row + 4] != 0 ? "defabc" : "abcdef";
  EXPECT_EQ(AsText(batch["image"].values.bytes()), expected);
  EXPECT_EQ(Lines(batch), Lines(images.AtEpoch(4)));
  EXPECT_NE(Lines(batch), Lines(images));
}

}  // namespace
}  // namespace headrace
