// What travels between processes: columns, data sets, loaders and their states.
#include "column/serialize.h"
#include "image/png.h"
#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

enum Mode : uint8_t { kColumn, kDataset, kLoader, kState, kModes };

// A name for the workspace that is the same in every run.
constexpr std::string_view kHere = "/proc/self/cwd/";

// These inputs hold paths, which must not lead out of the workspace.
bool StaysHere(std::string input) {
  for (size_t at = 0; (at = input.find(kHere)) != std::string::npos;) {
    // A path that stopped short of the name would be that of a folder above.
    if (at == 0 || static_cast<uint8_t>(input[at - 1]) < kHere.size()) return false;
    input.replace(at, kHere.size(), "|");
  }
  return input.find('/') == std::string::npos && input.find("..") == std::string::npos;
}

Dataset OpenHere(const std::string& name, OpenOptions options = {}) {
  options.threads = 1;
  return Dataset::Open({std::string(kHere) + name}, options);
}

void ReadSteps(Loader loader) {
  Loader::Deserialize(loader.Serialize()).LoadState(loader.state());
  BatchStream batches = loader.Iterate();
  for (int step = 0; step < 3; ++step) {
    if (const std::optional<Batch> batch = batches.Next()) CheckedLines(*batch);
  }
}

void ReadLoader(std::string_view bytes) {
  // A loader makes batches as large as it is told to.
  ByteCursor in(AsBytes(bytes));
  const Dataset dataset = Dataset::Deserialize(in.Text("a data set"));
  if (in.Varint("the batch size") <= 16 && FirstRows(dataset))
    ReadSteps(Loader::Deserialize(bytes));
}

void ReadState(Input input) {
  const Dataset rows = OpenHere("a.hrp");
  const LoaderOptions options{.batch_size = 2,
                              .shuffle = true,
                              .rank = 1,
                              .world_size = 2,
                              .remainder = static_cast<Remainder>(input.Choice(3)),
                              .block_size = 0};
  ByteCursor in(AsBytes(input.Rest()));
  const auto number = [&] { return in.Read<uint64_t>("a number"); };
  Loader loader(rows, options);
  loader.LoadState({true, number(), number(), number(), number(), rows.size()});
  ReadSteps(loader);
}

void PrintColumn(std::string_view bytes) {
  const std::vector<std::byte> exact = Exact(bytes);
  ByteCursor in(exact);
  const auto column = std::make_shared<Column>(ReadColumn(in));
  CheckedLines({std::make_shared<Schema>(Schema{{"a", column->type}}), {column}, column->rows});
}

void Run(Input input) {
  const unsigned mode = input.Choice(kModes);
  Accepts<Error>([&] {
    if (mode == kState) return ReadState(input);
    const std::string bytes(input.Rest());
    if (mode == kColumn) return PrintColumn(bytes);
    if (!StaysHere(bytes)) return;
    if (mode == kLoader) return ReadLoader(bytes);
    const Dataset dataset = Dataset::Deserialize(bytes);
    Require(FirstRows(dataset) == FirstRows(Dataset::Deserialize(dataset.Serialize())),
            "a data set comes back once serialized");
  });
}

Strings Seeds() {
  WriteRecords("a", SampleExamples(6));
  for (const char* name : {"a.gz", "a.hrp", "a.rec"}) Convert(OpenHere("a"), name);
  ExampleBuilder image;
  const std::string png = EncodePng(AsBytes("abcdef"), {1, 2});
  image.Add("image", std::array<std::string_view, 1>{png});
  WriteRecords("images", {std::string(AsText(image.Finish()))});
  // A serialized data set holds its files' times.
  for (const char* name : {"a", "a.gz", "a.hrp", "a.rec", "images"}) {
    using std::chrono::file_clock;
    std::filesystem::last_write_time(name, file_clock::from_sys(std::chrono::sys_seconds()));
  }
  const Dataset rows = OpenHere("a");
  const Schema floats = {{"tokens", {DType::kFloat32, {4}}}};
  const std::vector<Dataset> datasets = {
      OpenHere("a.rec", {.columns = Strings{"id", "score", "tags"},
                         .defaults = {{"s*", std::vector{0.5}}, {"tags", Strings{"x"}}}}),
      OpenHere("a.gz").Splits(2)[1],
      OpenHere("a.rec", {.skip_damage = true}).Splits(2)[0],
      OpenHere("a.hrp").Slice(4, 3, -1).Select({2, 0}),
      rows.Windows("tokens", 4, 2).WithColumns({}, floats),
      Dataset::Mix({rows, OpenHere("a.hrp")}, std::array{0.7, 0.3}, 9),
      Dataset::Mix({rows, rows.Shuffle(1)}, std::array{0.5, 0.5}, 4, 0, {true, "source"}),
      Dataset::Concat({rows, rows.Sample(std::vector(6, 1.0))}).Rename({{"id", "key"}}),
      rows.Windows({"tokens"}, 4, {.document = "id", .eos = 0, .positions = true}),
      OpenHere("a.hrp").PackSequences({"tokens"}, 4, {.too_long = TooLong::kSplit, .eos = 0}),
      rows.WithColumns({{"tokens"}}).Steps({{"tokens", {-1, 0}}}),
      rows.WithColumns({{"id"}}).Join(rows.WithColumns({{"tags"}})).Steps({{"tags", {1}}}, "id"),
      OpenHere("images").Images("image", {.size = ImageSize{2, 2}, .flip = true}).AtEpoch(1),
  };
  Strings seeds = {Seed({kState, 2}, {"\2" + std::string(31, '\0')})};
  for (const Dataset& dataset : datasets) {
    seeds.push_back(Seed({kDataset}, {dataset.Serialize()}));
    const LoaderOptions options{.batch_size = 2, .shuffle = true, .block_size = seeds.size() % 3};
    seeds.push_back(Seed({kLoader}, {Loader(dataset, options).Serialize()}));
  }
  for (const std::string& seed : seeds) Require(StaysHere(seed), "a seed is not turned away");
  const Batch batch = rows.Take(std::array<uint64_t, 3>{1, 2, 3});
  for (const auto& column : batch.columns) {
    Buffer bytes;
    AppendColumn(*column, bytes);
    seeds.push_back(Seed({kColumn}, {TextOf(bytes)}));
  }
  return seeds;
}

}  // namespace

const Target kSerialized{"serialized", Seeds, Run};

}  // namespace headrace::fuzz
