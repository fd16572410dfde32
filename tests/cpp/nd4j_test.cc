// Layouts and reference values are checked in tests/python/test_nd4j.py. Here, under the sanitizer,
// the reader meets damage.
#include "array_files/nd4j.h"

#include <numeric>

#include "array_files/nd4j_array.h"
#include "array_files/nd4j_buffer.h"
#include "io/source.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

constexpr std::array<uint64_t, 3> kShape = {2, 3, 4};

std::vector<int32_t> Counting() {
  std::vector<int32_t> values(24);
  std::iota(values.begin(), values.end(), -5);
  return values;
}

std::string Saved(bool gzip) {
  MemorySink sink;
  const std::vector<int32_t> values = Counting();
  nd4j::WriteArray(std::as_bytes(std::span(values)), DType::kInt32, kShape, gzip, sink);
  return std::string(AsText(sink.buffer.bytes()));
}

template <class T>
std::string BigEndian(std::initializer_list<T> numbers) {
  Buffer out;
  for (const T number : numbers) out.AppendValue(nd4j::Swapped(number));
  return std::string(AsText(out.bytes()));
}

std::string Java(const std::string& text) {
  return BigEndian({static_cast<uint16_t>(text.size())}) + text;
}

// Four floats, as releases before 1.0.0-beta2 stored them.
std::string Compressed(const std::string& algorithm, const std::string& payload) {
  const auto size = static_cast<int32_t>(payload.size());
  return Java("HEAP") + BigEndian({8}) + Java("INT") + BigEndian({2, 2, 2, 1, 2, 0, 1, 102}) +
         Java("JAVACPP") + BigEndian({size}) + Java("COMPRESSED") + Java(algorithm) +
         BigEndian<int64_t>({size, 16, 4}) + payload;
}

std::vector<std::string> Samples() {
  const std::array<int32_t, 6> threshold = {2, 4, 0x3f800000, 0, 4, -1};
  return {Saved(false),
          Saved(true),
          "\x03" + Saved(false) + Saved(true),
          BigEndian({1, 1, 0, 0}) + Saved(false) + Saved(false),
          BigEndian({1, 2, 1}) + Java("float") + Java("real") + Java("HEAP") + BigEndian({2}) +
              Java("FLOAT") + "12345678",
          Compressed("NOOP", "0123456789abcdef"),
          Compressed("FLOAT16", "01234567"),
          Compressed("FLOAT8", "0123"),
          Compressed("THRESHOLD", std::string(AsText(std::as_bytes(std::span(threshold)))))};
}

// From a copy of the exact size. Returns how many bytes of values there were.
size_t ReadAll(std::string_view file) {
  const std::vector<char> exact(file.begin(), file.end());
  size_t size = 0;
  for (const Nd4jArray& array : nd4j::ReadFile(std::as_bytes(std::span(exact)))) {
    size += array.values.size();
  }
  return size;
}

TEST(Nd4j, ASavedArrayComesBack) {
  const TempFolder folder;
  const std::vector<int32_t> values = Counting();
  for (const char* compression : {"none", "gzip"}) {
    SaveNd4j(folder / "a", std::as_bytes(std::span(values)), DType::kInt32, kShape, compression);
    const std::vector<Nd4jArray> arrays = LoadNd4j(folder / "a");
    ASSERT_EQ(arrays.size(), 1U);
    EXPECT_EQ(arrays[0].dtype, DType::kInt32);
    EXPECT_TRUE(std::ranges::equal(arrays[0].shape, kShape));
    EXPECT_TRUE(std::ranges::equal(arrays[0].values.As<int32_t>(), values));
  }
}

TEST(Nd4j, AWrongSaveLeavesNoFile) {
  const TempFolder folder;
  const auto message = [&](DType dtype, const std::vector<uint64_t>& shape) {
    return MessageOf<UsageError>([&] { SaveNd4j(folder / "a", AsBytes("abcd"), dtype, shape); });
  };
  EXPECT_CONTAINS(message(DType::kInt16, {3}), "4 bytes are not an array of int16[3]");
  EXPECT_CONTAINS(message(DType::kInt16, {(uint64_t{1} << 63) + 1, 2}), "are not an array");
  EXPECT_CONTAINS(message(DType::kBytes, {4}), "numbers, not bytes");
  EXPECT_CONTAINS(message(DType::kInt32, std::vector<uint64_t>(33, 1)), "33 dimensions");
  EXPECT_TRUE(folder.Names().empty());
}

TEST(Nd4j, AFileCutAnywhereIsAnError) {
  for (const std::string& file : Samples()) {
    ASSERT_TRUE(nd4j::IsFile(AsBytes(file)));
    ASSERT_GT(ReadAll(file), 0U);
    for (size_t size = 0; size < file.size(); ++size) {
      ASSERT_THROW(ReadAll(file.substr(0, size)), DataError) << size;
    }
  }
}

TEST(Nd4j, AFlippedBitGivesAnErrorOrNoMoreDataThanBefore) {
  size_t read = 0;
  size_t refused = 0;
  for (std::string file : Samples()) {
    const size_t size = ReadAll(file);
    for (size_t bit = 0; bit < 8 * file.size(); ++bit) {
      const auto flip = [&] { file[bit / 8] = static_cast<char>(file[bit / 8] ^ 1 << bit % 8); };
      flip();
      try {
        ASSERT_LE(ReadAll(file), size) << bit;
        ++read;
      } catch (const DataError&) {
        ++refused;
      }
      flip();
    }
  }
  EXPECT_GT(read, 1000U);
  EXPECT_GT(refused, read);
}

}  // namespace
}  // namespace headrace
