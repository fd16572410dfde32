#include "report/report.h"

#include "base/controls.h"
#include "io/source.h"
#include "pack/writer.h"
#include "report/thumbnail.h"
#include "tests/cpp/support.h"
#include "tests/cpp/values.h"

namespace headrace::report {
namespace {

TEST(Report, RowsOfEveryTypeMakeAPageOfPlainText) {
  const std::vector<std::vector<int64_t>> shapes = {
      {}, {0}, {9, 8}, {8, 9, 3}, {kRagged}, {kRagged, 8, 8}, {8, kRagged}, {kRagged, 0, kRagged}};
  const TempFolder folder;
  std::mt19937_64 random(1);
  for (int code = 0; code < 16; ++code) {
    const auto dtype = static_cast<DType>(code);
    Schema schema;
    for (const std::vector<int64_t>& shape : shapes) {
      schema.push_back({"label " + std::to_string(schema.size()),
                        {dtype, shape, dtype == DType::kNull || random() % 2 == 0}});
    }
    MemorySink pack;
    PackWriter writer(pack, schema);
    writer.Write(EncodedGroup(RandomBatch(schema, 20, random)));
    writer.Finish({});
    const std::vector paths = {folder / "a.hrp"};
    WriteFile(paths[0], AsText(pack.buffer.bytes()));

    const Dataset dataset = Dataset::Open(paths);
    WritePage(dataset, paths, folder / "a.html");
    for (std::string html : {ReadFile(folder / "a.html"), Brief(dataset)}) {
      EXPECT_CONTAINS(html, "from all 20 rows");
      EXPECT_EQ(html.find("<img") != std::string::npos, dtype == DType::kUInt8);
      std::erase(html, '\n');
      EXPECT_TRUE(Escaped(html) == html) << DTypeName(dtype);
    }
  }
}

TEST(Thumbnail, AFileThatIsCutOrChangedAnywhereGivesAPictureOrAReason) {
  std::vector<uint8_t> bytes(size_t{100} * 8 * 3);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<uint8_t>(i / 24);
  for (const size_t width : {8, 100}) {
    const Thumbnail whole = MakeThumbnail({bytes.data(), width, 8, 3}, 100);
    EXPECT_EQ(whole.format, width == 8 ? "PNG" : "JPEG");
    EXPECT_EQ(MakeThumbnail(whole.file, 4, 0).width, width);
    for (size_t at = 0; at < whole.file.size(); ++at) {
      std::string changed = whole.file;
      changed[at] = static_cast<char>(~changed[at]);
      for (const std::string& file : {changed, whole.file.substr(0, at)}) {
        const Thumbnail thumbnail = MakeThumbnail(file, 4, 0);
        EXPECT_NE(thumbnail.file.empty(), thumbnail.problem.empty()) << at;
      }
    }
  }
}

}  // namespace
}  // namespace headrace::report
