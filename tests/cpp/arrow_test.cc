// Arrow, JSON Lines and .npy with no Python, and so also under the sanitizers.
#include "headrace/arrow.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "arrow/types.h"
#include "tests/cpp/support.h"
#include "tests/cpp/values.h"

namespace headrace {
namespace {

using Paths = std::vector<std::filesystem::path>;

Dataset ThroughArrow(const Batch& batch, const std::filesystem::path& destination) {
  ArrowArrayStream stream{};
  ExportStream(batch, &stream);
  return Dataset::Open(Convert(&stream, destination));
}

TEST(Arrow, RandomBatchesComeBackFromAStreamAndFromJsonLines) {
  const TempFolder folder;
  const std::vector<std::vector<int64_t>> shapes = {{}, {3}, {kRagged}, {2, kRagged}, {kRagged, 2}};
  std::mt19937_64 random(7);
  for (int round = 0; round < 20; ++round) {
    Schema schema;
    for (const std::vector<int64_t>& shape : shapes) {
      const auto dtype = static_cast<DType>(random() % 16);
      const bool nullable = dtype == DType::kNull || random() % 2 == 0;
      schema.push_back({std::to_string(schema.size()), {dtype, shape, nullable}});
    }
    const Batch batch = RandomBatch(schema, 1 + random() % 40, random);
    const Dataset back = ThroughArrow(batch, folder / "a.hrp");
    ASSERT_EQ(Lines(back), Lines(batch));
    const Paths text = Convert(back, folder / "a.jsonl.gz");
    const Paths again = Convert(text, folder / "b.hrp", {}, {.schema = back.schema()});
    ASSERT_EQ(Lines(Dataset::Open(again)), Lines(batch));
  }
}

TEST(Arrow, AChildThatIsMovedOutOutlivesItsParentAndItsDataSet) {
  const TempFolder folder;
  WriteRecords(folder / "a", SampleExamples(3, 40));
  std::optional<arrow::Owned<ArrowArray>> ids;
  {
    arrow::Owned<ArrowArrayStream> stream;
    ExportStream(Dataset::Open({folder / "a"}, {.columns = {{"id"}}}), &stream);
    arrow::Owned<ArrowArray> rows;
    ASSERT_EQ(stream.get_next(&stream, &rows), 0);
    ids.emplace(rows.children[0]);
  }
  EXPECT_EQ(static_cast<const int64_t*>(ids->buffers[1])[2], 42);
}

TEST(Arrow, OffsetsThatLeadOutsideTheirChildAreRefused) {
  const TempFolder folder;
  WriteFile(folder / "a.jsonl", "{\"x\": [1]}\n{\"x\": [2, 3]}\n");
  const Dataset lists = Dataset::Open(Convert({folder / "a.jsonl"}, folder / "a.hrp"));
  for (const int64_t wrong : {-1, 4}) {
    const Batch batch = lists.Take(std::array<uint64_t, 2>{0, 1});
    batch.columns[0]->offsets[0].As<int64_t>()[1] = wrong;
    EXPECT_CONTAINS(MessageOf([&] { ThroughArrow(batch, folder / "b.hrp"); }),
                    R"(record 0: column "x": the Arrow array is malformed)");
  }
}

TEST(Npy, AnyWrongByteGivesRowsOrADataError) {
  const TempFolder folder;
  const std::string header =
      "{'descr': [('a', '>i2', (2,)), ('b', '<U1')], 'fortran_order': True, 'shape': (1, 2), }\n";
  const std::string whole = std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) +
                            '\0' + header + std::string("\0\1\0\2x\0\0\0\0\3\0\4y\0\0\0", 16);
  const auto read = [&](const std::string& bytes) {
    WriteFile(folder / "a.npy", bytes);
    return ReadFile(Convert({folder / "a.npy"}, folder / "a.jsonl")[0]);
  };
  EXPECT_EQ(read(whole), "{\"a\":[[1,2],[3,4]],\"b\":[\"x\",\"y\"]}\n");
  size_t refused = 0;
  for (size_t i = 0; i < whole.size(); ++i) {
    for (const char wrong : {'9', '(', '\xff'}) {
      std::string bytes = whole;
      bytes[i] = wrong;
      refused += MessageOf([&] { read(bytes); }).find("a.npy") != std::string::npos ? 1 : 0;
    }
  }
  EXPECT_GT(refused, 2 * header.size());
}

}  // namespace
}  // namespace headrace
