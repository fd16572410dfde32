#include "column/types.h"
#include "headrace/cascaded.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

// Buffers of their exact sizes, and the lists of spans that the calls take.
struct Buffers {
  void Add(size_t size) {
    outputs.emplace_back(storage.emplace_back(size));
    inputs.emplace_back(outputs.back());
  }

  std::vector<std::vector<std::byte>> storage;
  std::vector<ByteSpan> inputs;
  std::vector<std::span<std::byte>> outputs;
};

class BatchCalls : public testing::TestWithParam<StreamFormat> {
 protected:
  // Buffers of int32, of which every third cannot be compressed.
  static Buffers Inputs(const std::vector<size_t>& counts) {
    std::mt19937 random(1);
    Buffers buffers;
    for (const size_t count : counts) {
      buffers.Add(4 * count);
      for (size_t i = 0; i < count; ++i) {
        const auto value = static_cast<uint32_t>(buffers.inputs.size() % 3 == 0 ? random() : i / 9);
        Store(value, &buffers.outputs.back()[4 * i]);
      }
    }
    return buffers;
  }

  [[nodiscard]] Buffers Compress(const Buffers& values, unsigned threads = 0) const {
    Buffers streams;
    for (const ByteSpan input : values.inputs)
      streams.Add(MaxCompressedSize(input.size(), options));
    const auto results = CompressBatch(values.inputs, streams.outputs, options, threads);
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_EQ(results[i].status, Status::kOk);
      streams.inputs[i] = streams.inputs[i].first(results[i].size);
    }
    return streams;
  }

  static std::vector<Status> Statuses(const std::vector<BatchResult>& results) {
    std::vector<Status> statuses;
    for (const BatchResult& result : results) {
      EXPECT_TRUE(result.status == Status::kOk || result.size == 0);
      statuses.push_back(result.status);
    }
    return statuses;
  }

  BatchOptions options{.format = GetParam()};
};

INSTANTIATE_TEST_SUITE_P(EachFormat, BatchCalls,
                         testing::Values(StreamFormat::kHeadrace, StreamFormat::kNvcomp22));

TEST_P(BatchCalls, BuffersOfAnySizeComeBackWithAnyNumberOfThreads) {
  std::vector<size_t> counts = {0, 1, 0, 1024, 300'000, 1025};
  for (size_t i = 0; i < 300; ++i) counts.push_back(i * i % 3000);
  const Buffers values = Inputs(counts);
  const Buffers expected = Compress(values, 1);
  EXPECT_LT(expected.inputs[4].size(), values.inputs[4].size() / 20);
  for (const unsigned threads : {0, 1, 5}) {
    const Buffers streams = Compress(values, threads);
    ASSERT_TRUE(streams.storage == expected.storage);
    Buffers restored;
    for (const BatchResult size : DecompressedSizes(streams.inputs, GetParam())) {
      restored.Add(size.size);
    }
    const auto results = DecompressBatch(streams.inputs, restored.outputs, GetParam(), threads);
    for (size_t i = 0; i < counts.size(); ++i) {
      ASSERT_EQ(results[i].status, Status::kOk);
      ASSERT_EQ(results[i].size, 4 * counts[i]);
    }
    ASSERT_TRUE(restored.storage == values.storage);
  }
}

TEST_P(BatchCalls, AFaultInCompressingOneBufferIsOnlyItsStatus) {
  Buffers values = Inputs({500, 500, 500, 500, 500});
  Buffers streams = Compress(values);
  values.inputs[0] = values.inputs[0].first(1999);
  values.inputs[1] = values.inputs[1].subspan(2, 400);
  streams.outputs[3] = streams.outputs[3].first(streams.inputs[3].size() - 1);
  streams.outputs[4] = streams.outputs[4].first(streams.inputs[4].size());
  using enum Status;
  EXPECT_EQ(Statuses(CompressBatch(values.inputs, streams.outputs, options)),
            (std::vector{kRaggedLength, kMisaligned, kOk, kOutputTooSmall, kOk}));
}

TEST_P(BatchCalls, AFaultInDecompressingOneBufferIsOnlyItsStatus) {
  const Buffers values = Inputs({500, 500, 500, 500, 500});
  Buffers streams = Compress(values);
  Buffers restored = Inputs({500, 500, 499, 501, 600});
  streams.inputs[0] = streams.inputs[0].first(5);
  streams.inputs[1] = streams.inputs[1].first(streams.inputs[1].size() - 4);
  restored.outputs[3] = restored.outputs[3].subspan(1);
  // A stream may lie at any address.
  std::vector<std::byte> odd(1 + streams.inputs[4].size());
  std::ranges::copy(streams.inputs[4], odd.begin() + 1);
  streams.inputs[4] = std::span(odd).subspan(1);
  using enum Status;
  EXPECT_EQ(Statuses(DecompressBatch(streams.inputs, restored.outputs, GetParam())),
            (std::vector{kDamaged, kDamaged, kOutputTooSmall, kMisaligned, kOk}));
  EXPECT_TRUE(std::ranges::equal(restored.inputs[4].first(2000), values.inputs[4]));
  EXPECT_EQ(DecompressedSizes(streams.inputs, GetParam())[0].status, kDamaged);
}

TEST_P(BatchCalls, AWrongCallThrowsAndAnEmptyOneDoesNothing) {
  const Buffers values = Inputs({1, 2});
  EXPECT_CONTAINS(MessageOf<UsageError>([&] { CompressBatch(values.inputs, {}, options); }),
                  "2 inputs but 0 outputs");
  EXPECT_THROW(DecompressBatch({}, values.outputs, GetParam()), UsageError);
  EXPECT_TRUE(CompressBatch({}, {}, options).empty());
  EXPECT_TRUE(DecompressBatch({}, {}, GetParam()).empty());
  EXPECT_THROW(CompressBatch({}, {}, {GetParam(), DType::kBytes}), UsageError);
  options.cascaded.num_rles = 8;
  EXPECT_THROW(CompressBatch({}, {}, options), UsageError);
  EXPECT_THROW(MaxCompressedSize(4, options), UsageError);
}

TEST(OwnBatchCalls, AStreamIsACompressedBufferAndStaysWithinTheBound) {
  std::mt19937_64 random(1);
  std::vector<uint64_t> noise(3000);
  std::ranges::generate(noise, std::ref(random));
  for (const DType type : {DType::kUInt8, DType::kBFloat16, DType::kFloat32, DType::kInt64}) {
    for (const size_t chunk_size : {512, 4096, 16384}) {
      const BatchOptions options{.type = type, .cascaded = {chunk_size, 1, 3, false}};
      const ByteSpan input = std::as_bytes(std::span(noise).first(random() % noise.size()));
      Buffers streams;
      streams.Add(MaxCompressedSize(input.size(), options));
      const BatchResult result = CompressBatch({&input, 1}, streams.outputs, options)[0];
      ASSERT_EQ(result.status, Status::kOk);
      const CompressedBuffer buffer = CompressedBuffer::Compress(
          input, type, {input.size() / SizeOf(type)}, {Codec::kCascaded, options.cascaded});
      streams.inputs[0] = streams.inputs[0].first(result.size);
      ASSERT_TRUE(std::ranges::equal(streams.inputs[0], buffer.bytes()));

      Buffers restored;
      restored.Add(input.size());
      streams.outputs[0][result.size / 2] ^= std::byte{1};
      EXPECT_EQ(DecompressBatch(streams.inputs, restored.outputs, options.format)[0].status,
                Status::kDamaged);
    }
  }
}

}  // namespace
}  // namespace headrace
