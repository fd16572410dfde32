#include "base/crc.h"
#include "support.h"

namespace headrace {
namespace {

std::string RowFor(uint64_t number) {
  return std::string(number * 37 % 300, static_cast<char>('a' + number % 26));
}

class VarLenArrayIn : public ::testing::TestWithParam<std::string> {
 protected:
  VarLenArray Make(DType dtype) {
    return VarLenArray(dtype, {.path = GetParam() == "Ram" ? "" : folder_ / "rows"});
  }

 private:
  TempFolder folder_;
};
INSTANTIATE_TEST_SUITE_P(, VarLenArrayIn, ::testing::Values("Ram", "File"),
                         [](const auto& each) { return each.param; });

TEST_P(VarLenArrayIn, ViewsOutlastGrowthAndTheArray) {
  std::vector<VarLenRow> views;
  {
    VarLenArray array = Make(DType::kBytes);
    uint64_t offset = 0;
    for (uint64_t row = 0; row < 5000; ++row) {
      ASSERT_EQ(array.Append(AsBytes(RowFor(row))), row);
      ASSERT_EQ(array.Offset(row), offset);
      offset += RowFor(row).size();
      views.push_back(array[row]);
    }
  }
  for (uint64_t row = 0; row < views.size(); ++row)
    ASSERT_EQ(AsText(views[row].bytes), RowFor(row));
}

TEST_P(VarLenArrayIn, AWrongCallChangesNothing) {
  VarLenArray array = Make(DType::kFloat32);
  const std::vector<float> row = {1, 2};
  array.Set(0, std::as_bytes(std::span(row)));
  EXPECT_THROW(array.Append(AsBytes("12345")), UsageError);
  EXPECT_THROW(array.Set(0, AsBytes("1234")), UsageError);
  EXPECT_THROW(array.Set(2, AsBytes("1234")), IndexError);
  EXPECT_THROW((void)array[1], IndexError);
  EXPECT_THROW((void)array.Offset(2), IndexError);
  EXPECT_EQ(array.size(), 1);
  EXPECT_TRUE(std::ranges::equal(array[0].As<float>(), row));
}

// Two segments, of which the first is nearly empty.
class VarLenDamage : public ::testing::Test {
 protected:
  VarLenDamage() {
    VarLenArray array(DType::kBytes, {.path = path});
    for (const std::string& row : rows) array.Append(AsBytes(row));
    array.Close();
    whole = ReadFile(path);
  }

  // Returns false if the damage was reported. Otherwise everything must be as it was written.
  bool Reads(std::string_view bytes) {
    WriteFile(path, bytes);
    try {
      const VarLenArray array = VarLenArray::Open(path);
      EXPECT_EQ(array.size(), rows.size());
      uint64_t offset = 0;
      for (uint64_t row = 0; row < rows.size(); offset += rows[row++].size()) {
        EXPECT_EQ(array.Offset(row), offset);
        EXPECT_TRUE(AsText(array[row].bytes) == rows[row]);
      }
      return true;
    } catch (const DataError& error) {
      EXPECT_EQ(error.location().file, path);
      return false;
    }
  }

  static constexpr size_t kFirst = 4096;
  static constexpr size_t kSecond = kFirst + 65536;
  TempFolder folder;
  std::filesystem::path path = folder / "rows";
  std::vector<std::string> rows = {"one", "", "three", std::string(65'500, 'x'), "five"};
  std::string whole;
};

TEST_F(VarLenDamage, AnyChangedByteThatMattersIsReported) {
  for (const Range used :
       {Range{0, 20}, Range{64, 80}, Range{kFirst, kFirst + 28}, Range{kFirst + 64, kFirst + 72},
        Range{kSecond - 48, kSecond + 28}, Range{whole.size() - 32, whole.size()}}) {
    for (size_t at = used.begin; at < used.end; ++at) {
      std::string bytes = whole;
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << at % 8);
      EXPECT_FALSE(Reads(bytes)) << at;
    }
  }
  for (size_t at = 80; at < 112; ++at) {  // the note of an overwrite
    std::string bytes = whole;
    bytes[at] ^= 1;
    EXPECT_TRUE(Reads(bytes)) << at;
  }
}

TEST_F(VarLenDamage, ACutFileIsReported) {
  for (const size_t size : {0UL, 19UL, 100UL, kFirst, kFirst + 30, kSecond, whole.size() - 1})
    EXPECT_FALSE(Reads(whole.substr(0, size))) << size;
}

TEST_F(VarLenDamage, WildNumbersUnderValidChecksumsAreReported) {
  struct CheckedBlock {
    size_t position, words;
    uint32_t seed;
  };
  for (const CheckedBlock block :
       {CheckedBlock{kFirst, 3, 0}, CheckedBlock{kSecond, 3, 1}, CheckedBlock{kSecond - 16, 1, 0},
        CheckedBlock{whole.size() - 32, 1, 4}}) {
    for (size_t word = 0; word < block.words; ++word) {
      for (const uint64_t value : {1UL, 5000UL, 1UL << 20, 1UL << 60, ~0UL}) {
        std::string bytes = whole;
        auto* start = reinterpret_cast<std::byte*>(bytes.data()) + block.position;
        Store(value, start + word * 8);
        Store(Crc32c({start, block.words * 8}, block.seed + 1), start + block.words * 8);
        EXPECT_FALSE(Reads(bytes)) << block.position << " " << word << " " << value;
      }
    }
  }
}

}  // namespace
}  // namespace headrace
