// Every flipped bit and every cut of an index or a compressed file. The like tests of plain
// TFRecords, packs and buffers are with those formats' others.
#include "dataset/side_indexes.h"
#include "io/paths.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

// Calls `check` with the file damaged in each way in turn, until a check fails.
void ForEachDamage(const fs::path& path, const std::function<void()>& check) {
  const std::string whole = ReadFile(path);
  for (size_t i = 0; i < 9 * whole.size() && !testing::Test::HasFailure(); ++i) {
    const size_t at = i / 9;
    const size_t bit = i % 9;
    std::string damaged = whole.substr(0, bit == 8 ? at : whole.size());
    if (bit < 8) damaged[at] = static_cast<char>(damaged[at] ^ 1 << bit);
    WriteFile(path, damaged);
    check();
    EXPECT_FALSE(testing::Test::HasFailure()) << "byte " << at << ", bit " << bit << " (8 cuts)";
  }
}

class EveryBit : public testing::TestWithParam<std::string> {
 protected:
  EveryBit() {
    RecordWriter writer(path, GetParam() == "recordio"
                                  ? RecordWriterOptions{.format = GetParam()}
                                  : RecordWriterOptions{.compression = {GetParam()}});
    ExampleBuilder builder;
    for (const int64_t id : {5, 600, 7}) {
      builder.Add("a", std::array{id});
      writer.WriteRecord(builder.Finish());
    }
    writer.Close();
  }

  void WriteSidecar() const { WriteSideIndexes({path}, IndexKind::kSidecar); }

  // Through the index, and then in order.
  [[nodiscard]] std::string Read() const {
    const Dataset dataset = Dataset::Open({path}, {.threads = 1});
    const std::string last = Lines(dataset.Slice(dataset.size() - 1, 1));
    return last + Lines(dataset);
  }

  // Some bits, such as those of a gzip header's time, mean nothing.
  void ExpectTheRowsOrAnErrorIn(const fs::path& file) const {
    try {
      EXPECT_EQ(Read(), kRows);
    } catch (const DataError& error) {
      EXPECT_CONTAINS(error.what(), file.native());
    }
  }

  static constexpr std::string_view kRows = "{\"a\":7}\n{\"a\":5}\n{\"a\":600}\n{\"a\":7}\n";

  TempFolder folder{"/dev/shm"};  // thousands of files are replaced
  fs::path path = folder / "a";
};

using EveryBitOfAnIndex = EveryBit;
using EveryBitOfASidecar = EveryBit;
using EveryBitBesideASidecar = EveryBit;
using EveryBitOfACompressedFile = EveryBit;
INSTANTIATE_TEST_SUITE_P(, EveryBitOfAnIndex, testing::Values("none", "gzip"));
INSTANTIATE_TEST_SUITE_P(, EveryBitOfASidecar, testing::Values("none", "gzip", "recordio"));
INSTANTIATE_TEST_SUITE_P(, EveryBitBesideASidecar, testing::Values("none", "gzip", "recordio"));
INSTANTIATE_TEST_SUITE_P(, EveryBitOfACompressedFile, testing::Values("gzip", "zlib", "snappy"));

TEST_P(EveryBitOfAnIndex, InTheCacheIsMendedUnseen) {
  ASSERT_EQ(Read(), kRows);
  ForEachDamage(folder.CacheFiles().at(0), [&] { EXPECT_EQ(Read(), kRows); });
}

TEST_P(EveryBitOfASidecar, GivesAnErrorOrTheRightRows) {
  WriteSidecar();
  ForEachDamage(SidecarPath(path), [&] { ExpectTheRowsOrAnErrorIn(SidecarPath(path)); });
}

// RecordIO has no checksums, and a cut between records shows nowhere else.
TEST_P(EveryBitBesideASidecar, GivesAnErrorOrTheRightRows) {
  WriteSidecar();
  ForEachDamage(path, [&] { ExpectTheRowsOrAnErrorIn(path); });
}

// A file of no bytes is one of no records.
TEST_P(EveryBitOfACompressedFile, GivesAnErrorOrTheRightRows) {
  ForEachDamage(path, [&] {
    if (!fs::is_empty(path)) ExpectTheRowsOrAnErrorIn(path);
  });
}

// Megatron's files have no checksums either, and two lie under one sidecar.
TEST(EveryBitOfMegatron, BesideASidecarOrInItGivesAnErrorOrTheRightRows) {
  const TempFolder folder("/dev/shm");
  ExampleBuilder builder;
  builder.Add("tokens", std::vector<int64_t>{5, 600, 7});
  WriteRecords(folder / "rows", std::vector(2, std::string(AsText(builder.Finish()))));
  const fs::path path = folder / "a.bin";
  Convert(Dataset::Open({folder / "rows"}), path);
  WriteSideIndexes({path}, IndexKind::kSidecar);
  const auto read = [&] { return Lines(Dataset::Open({path}, {.threads = 1})); };
  const std::string rows = read();
  ASSERT_EQ(rows, "{\"tokens\":[5,600,7],\"document\":0}\n{\"tokens\":[5,600,7],\"document\":1}\n");
  for (const fs::path& file : {path, IdxPath(path), SidecarPath(path)}) {
    const std::string whole = ReadFile(file);
    ForEachDamage(file, [&] {
      try {
        EXPECT_EQ(read(), rows);
      } catch (const DataError& error) {
        EXPECT_CONTAINS(error.what(), (folder / "a.").native());
      }
    });
    WriteFile(file, whole);
  }
}

}  // namespace
}  // namespace headrace
