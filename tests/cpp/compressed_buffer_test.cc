#include <sstream>

#include "base/crc.h"
#include "codec/buffer_header.h"
#include "column/types.h"
#include "tests/cpp/support.h"
#include "tests/cpp/values.h"

namespace headrace {
namespace {

std::string Values(const CompressedBuffer& buffer, Range range) {
  std::vector<std::byte> out(range.size() * SizeOf(buffer.descriptor().dtype));
  buffer.DecompressRange(range.begin, out);
  return std::string(AsText(out));
}

std::string Values(std::string_view bytes) {
  const CompressedBuffer buffer = CompressedBuffer::View(AsBytes(bytes));
  return Values(buffer, {0, std::min<uint64_t>(buffer.size(), 100'000)});
}

CompressedBuffer Sample(Kind kind, size_t count, const CodecOptions& options = {}) {
  std::mt19937_64 random(1);
  return CompressedBuffer::Compress(MakeValues(kind, DType::kInt32, count, random).bytes(),
                                    DType::kInt32, {count}, options);
}

TEST(CompressedBuffer, EveryDTypeAndCodecIsLosslessAndNeverMuchLargerThanRaw) {
  std::mt19937_64 random(2);
  ForEachTarget([&] {
    for (int round = 0; round < 13 * kKinds * 2; ++round) {
      const auto dtype = static_cast<DType>(1 + round % 13);
      const size_t size = SizeOf(dtype);
      const size_t count = std::array<size_t, 6>{0, 1, 100, 2049, 9000, 40'000}[random() % 6];
      const Buffer values =
          MakeValues(static_cast<Kind>(round / 13 % kKinds), dtype, count, random);
      CodecOptions options;
      if (round >= 13 * kKinds) options.codec = static_cast<Codec>(random() % 4);
      options.cascaded = {1024 + 8 * (random() % 1900), static_cast<unsigned>(random() % 8),
                          static_cast<unsigned>(random() % 8), random() % 2 == 0};
      const CompressedBuffer buffer =
          CompressedBuffer::Compress(values.bytes(), dtype, {count}, options);
      SCOPED_TRACE(round);
      ASSERT_EQ(
          buffer.descriptor(),
          (BufferDescriptor{options.codec, dtype, {count}, values.size(), buffer.bytes().size()}));
      ASSERT_LE(buffer.bytes().size(), values.size() + values.size() / 100 + 68);
      if (options.codec == Codec::kCascaded) {
        ASSERT_LE(buffer.bytes().size(), MaxBufferSize(values.size(), dtype, options.cascaded));
      }
      const uint64_t begin = random() % (count + 1);
      for (const Range range :
           {Range{0, count}, Range{begin, begin + random() % (count - begin + 1)}}) {
        ASSERT_EQ(Values(buffer, range),
                  AsText(values.bytes()).substr(range.begin * size, range.size() * size));
      }
    }
  });
}

TEST(CompressedBuffer, BytesDependOnNeitherThreadsNorTarget) {
  std::mt19937_64 random(3);
  constexpr size_t kPart = 60'000;
  Buffer values;
  for (int kind = 0; kind < kKinds; ++kind) {
    values.Append(MakeValues(static_cast<Kind>(kind), DType::kFloat64, kPart, random).bytes());
  }
  const auto compress = [&](unsigned threads) {
    return CompressedBuffer::Compress(values.bytes(), DType::kFloat64, {kKinds, kPart}, {},
                                      threads);
  };
  const CompressedBuffer alone = compress(1);
  ForEachTarget([&] { EXPECT_TRUE(std::ranges::equal(compress(3).bytes(), alone.bytes())); });
  std::vector<std::byte> out(values.size());
  alone.Decompress(out, 3);
  EXPECT_TRUE(std::ranges::equal(out, values.bytes()));
}

TEST(CompressedBuffer, ARangeUsesOnlyItsOwnChunks) {
  const CompressedBuffer whole = Sample(Kind::kSkewed, 10'000, {Codec::kCascaded});
  std::string bytes(AsText(whole.bytes()));
  bytes.back() ^= 1;
  const CompressedBuffer damaged = CompressedBuffer::View(AsBytes(bytes));
  EXPECT_EQ(Values(damaged, {100, 9216}), Values(whole, {100, 9216}));
  EXPECT_CONTAINS(MessageOf([&] { Values(damaged, {9216, 9217}); }), "chunk CRC");
}

TEST(CompressedBuffer, EveryFlippedBitAndEveryCutIsAnError) {
  for (const Kind kind : {Kind::kFewDistinct, Kind::kLongRuns}) {
    const std::string bytes(AsText(Sample(kind, kind == Kind::kLongRuns ? 70'000 : 2100).bytes()));
    for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
      std::string damaged = bytes;
      damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
      ASSERT_THROW(Values(damaged), DataError) << bit;
    }
    for (size_t size = 0; size < bytes.size(); ++size) {
      ASSERT_THROW(Values(bytes.substr(0, size)), DataError) << size;
      std::istringstream stream(bytes.substr(0, size));
      ASSERT_CONTAINS(MessageOf([&] { CompressedBuffer::Read(stream); }), "the stream ends");
    }
  }
}

TEST(CompressedBuffer, AWrongHeaderUnderARightChecksumIsAnErrorOrData) {
  const std::string bytes(AsText(Sample(Kind::kFewDistinct, 5000).bytes()));
  const size_t size = BufferHeader::SizeFrom(AsBytes(bytes)) - kChecksumSize;
  size_t refused = 0;
  for (size_t trial = 0; trial < 256 * size; ++trial) {
    std::string forged = bytes;
    forged[trial / 256] = static_cast<char>(trial);
    Store(Crc32c(AsBytes(forged).first(size), 1), reinterpret_cast<std::byte*>(&forged[size]));
    refused += MessageOf([&] { Values(forged); }).starts_with("(nothing") ? 0 : 1;
  }
  EXPECT_GT(refused, 240 * size);
}

TEST(CompressedBuffer, AStreamHoldsCompressedAndPlainOnesInTurn) {
  const std::array buffers = {Sample(Kind::kFewDistinct, 9000), Sample(Kind::kNoise, 0),
                              Sample(Kind::kSorted, 300, {Codec::kNone})};
  std::stringstream stream;
  for (const CompressedBuffer& buffer : buffers) buffer.Write(stream);
  stream << "and more";
  for (const CompressedBuffer& buffer : buffers) {
    EXPECT_EQ(AsText(CompressedBuffer::Read(stream).bytes()), AsText(buffer.bytes()));
  }
  EXPECT_CONTAINS(MessageOf([&] { CompressedBuffer::Read(stream); }), "not a compressed buffer");
  stream.setstate(std::ios::badbit);
  EXPECT_THROW(buffers[0].Write(stream), IoError);
}

TEST(CompressedBuffer, AViewSharesTheCallersMemoryAndACopyDoesNot) {
  auto bytes = std::make_shared<std::string>(AsText(Sample(Kind::kSorted, 500).bytes()));
  const std::string expected = Values(*bytes);
  const std::weak_ptr<std::string> watch = bytes;
  std::optional view = CompressedBuffer::View(AsBytes(*bytes), bytes);
  EXPECT_EQ(view->bytes().data(), AsBytes(*bytes).data());
  bytes.reset();
  const CompressedBuffer copy = view->Copy();
  EXPECT_FALSE(watch.expired());
  view.reset();
  EXPECT_TRUE(watch.expired());
  EXPECT_EQ(Values(copy, {0, 500}), expected);
}

TEST(CompressedBuffer, WrongCallsAreRefused) {
  const CompressedBuffer buffer = Sample(Kind::kSorted, 4);
  alignas(8) std::array<std::byte, 20> memory{};
  const std::span<std::byte> out = memory;
  EXPECT_THROW(buffer.Decompress(out), UsageError);
  EXPECT_THROW(buffer.Decompress(out.subspan(1, 16)), UsageError);
  EXPECT_THROW(buffer.DecompressRange(0, out.first(6)), UsageError);
  EXPECT_THROW(buffer.DecompressRange(UINT64_MAX, out.first(4)), IndexError);
  EXPECT_THROW(CompressedBuffer::Compress(out, DType::kInt32, {4}), UsageError);
  EXPECT_THROW(CompressedBuffer::Compress(out, DType::kString, {20}), UsageError);
  EXPECT_THROW(CompressedBuffer::Compress({}, DType::kInt8, {1ULL << 32, 1ULL << 32}), UsageError);
}

}  // namespace
}  // namespace headrace
