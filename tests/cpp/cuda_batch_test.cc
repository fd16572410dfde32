// The batched calls on a GPU, beside the CPU's.
#include <fmt/format.h>

#include "base/crc.h"
#include "codec/buffer_header.h"
#include "codec/nvcomp.h"
#include "column/types.h"
#include "tests/cpp/cuda_support.h"

namespace headrace {
namespace {

using Strings = std::vector<std::string>;
using enum StreamFormat;

struct Outcome {
  Status status;
  std::string bytes{};
};

// Runs a batched call. Each buffer ends its own allocation, `skew` bytes after whose start it lies.
template <class Call>
std::vector<Outcome> OnGpu(const Strings& inputs, const std::vector<size_t>& capacities,
                           size_t input_skew, size_t output_skew, Call call) {
  std::vector<std::shared_ptr<cuda::Memory>> memory;
  std::vector<cuda::Span> spans;
  const auto add = [&](const std::string& bytes, size_t skew) {
    memory.push_back(cuda::Upload(AsBytes(std::string(skew, '<') + bytes), cuda::Lifetime::kLong));
    spans.push_back({memory.back()->data() + skew, bytes.size()});
  };
  for (const std::string& input : inputs) add(input, input_skew);
  for (const size_t capacity : capacities) add(std::string(capacity, '?'), output_skew);
  const size_t count = inputs.size();
  const std::shared_ptr<cuda::Memory> lists = cuda::Upload(std::as_bytes(std::span(spans)));
  std::vector<BatchResult> results(count, {77, Status::kTooLarge});
  const std::shared_ptr<cuda::Memory> device_results =
      cuda::Upload(std::as_bytes(std::span(results)));
  call(lists->data<cuda::Span>(), lists->data<cuda::Span>() + count,
       device_results->data<BatchResult>(), count);
  cuda::Download(device_results->data(), std::as_writable_bytes(std::span(results)));
  std::vector<Outcome> outcomes;
  for (size_t i = 0; i < count; ++i)
    outcomes.push_back({results[i].status, Downloaded(spans[count + i].data, results[i].size)});
  return outcomes;
}

std::vector<Outcome> Compress(const Strings& inputs, const BatchOptions& options,
                              std::vector<size_t> capacities = {}, size_t input_skew = 8) {
  for (size_t i = capacities.size(); i < inputs.size(); ++i)
    capacities.push_back(MaxCompressedSize(inputs[i].size(), options));
  return OnGpu(inputs, capacities, input_skew, options.cascaded.num_rles % 4,
               [&](auto... lists) { cuda::CompressBatch(lists..., options, nullptr); });
}

std::vector<Outcome> Decompress(const Strings& streams, const std::vector<size_t>& capacities,
                                cuda::DecompressOptions options, size_t stream_skew = 0,
                                size_t output_skew = 0) {
  return OnGpu(streams, capacities, stream_skew, output_skew,
               [&](auto... lists) { cuda::DecompressBatch(lists..., options, nullptr); });
}

template <class Call>
Outcome OnCpu(const std::string& input, size_t capacity, Call call) {
  Buffer in;
  in.Append(AsBytes(input));
  Buffer out;
  out.Resize(capacity);
  const BatchResult result = call(std::array{in.bytes()}, std::array{out.As<std::byte>()})[0];
  return {result.status, std::string(AsText(out.bytes().first(result.size)))};
}

std::string CompressedOnCpu(const std::string& input, const BatchOptions& options) {
  return OnCpu(input, MaxCompressedSize(input.size(), options),
               [&](auto in, auto out) { return CompressBatch(in, out, options); })
      .bytes;
}

Outcome DecompressOnCpu(const std::string& stream, size_t capacity, StreamFormat format) {
  return OnCpu(stream, capacity,
               [&](auto in, auto out) { return DecompressBatch(in, out, format); });
}

void ExpectSameAsCpu(const Strings& inputs, const BatchOptions& options, size_t skew) {
  const CascadedOptions& own = options.cascaded;
  SCOPED_TRACE(fmt::format("format {}, {}, chunks of {}, ({}, {}, {})",
                           static_cast<int>(options.format), DTypeName(options.type),
                           own.chunk_size, own.num_rles, own.num_deltas, own.use_bp));
  const std::vector<Outcome> compressed = Compress(inputs, options);
  Strings streams;
  std::vector<size_t> sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    streams.push_back(CompressedOnCpu(inputs[i], options));
    sizes.push_back(inputs[i].size());
    ASSERT_EQ(compressed[i].status, Status::kOk) << i;
    ASSERT_TRUE(SameBytes(compressed[i].bytes, streams[i])) << i;
  }
  const std::vector<Outcome> restored =
      Decompress(streams, sizes, {options.format}, skew % 16, skew % 3 * SizeOf(options.type));
  for (size_t i = 0; i < inputs.size(); ++i) {
    ASSERT_EQ(restored[i].status, Status::kOk) << i;
    ASSERT_TRUE(SameBytes(restored[i].bytes, inputs[i])) << i;
  }
}

class GpuBatch : public GpuTest {};

TEST_F(GpuBatch, WritesTheBytesOfTheCpuAndReadsThemBack) {
  std::mt19937 random(1);
  for (const StreamFormat format : {kHeadrace, kNvcomp22}) {
    for (const DType type :
         {DType::kInt8, DType::kUInt16, DType::kInt32, DType::kUInt32, DType::kInt64}) {
      for (const CascadedOptions layers : {CascadedOptions{},
                                           {4096, 0, 0, true},
                                           {4096, 1, 0, true},
                                           {4096, 0, 2, true},
                                           {4096, 3, 3, true},
                                           {4096, 1, 1, false},
                                           {4096, 0, 0, false}}) {
        Strings inputs = {"", Pattern(0, SizeOf(type), 1), Pattern(3, SizeOf(type), 2)};
        for (int pattern = 0; pattern < kPatterns; ++pattern)
          inputs.push_back(
              Pattern(pattern, SizeOf(type), random() % 6000 / SizeOf(type), random()));
        ASSERT_NO_FATAL_FAILURE(ExpectSameAsCpu(inputs, {format, type, layers}, random()));
      }
    }
  }
}

TEST_F(GpuBatch, UnpacksEveryWidth) {
  for (const DType type : {DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64}) {
    Strings inputs;
    std::mt19937_64 random(2);
    for (unsigned width = 0; width <= 8 * SizeOf(type); ++width) {
      std::string& input = inputs.emplace_back();
      for (int i = 0; i < 261; ++i) {
        const uint64_t value = random() & LowBits(width);
        input.append(reinterpret_cast<const char*>(&value), SizeOf(type));
      }
    }
    ExpectSameAsCpu(inputs, {kHeadrace, type, {4096, 0, 0, true}}, 5);
  }
}

TEST_F(GpuBatch, ExpandsRunsOfEveryWidthBeTheyRareOrCommon) {
  std::mt19937 random(7);
  Strings inputs;
  for (unsigned width = 1; width <= 7; ++width) {
    for (const unsigned rarity : {1, 3, 40}) {
      std::string& input = inputs.emplace_back();
      for (char value = 0; input.size() < 5000; ++value)
        input.append(1 + (random() % rarity == 0 ? random() & LowBits(width) : 0), value);
    }
  }
  for (const StreamFormat format : {kHeadrace, kNvcomp22})
    ExpectSameAsCpu(inputs, {format, DType::kUInt8}, 3);
}

TEST_F(GpuBatch, TakesEveryChunkSizeAndTheDeepestLayers) {
  for (const size_t chunk_size : {512, 1000, 8192, 16384}) {
    for (const DType type : {DType::kBool, DType::kFloat16, DType::kFloat64}) {
      Strings inputs;
      for (const int pattern : {0, 3, 4, 12})
        inputs.push_back(Pattern(pattern, SizeOf(type), (chunk_size * 2 + 8) / SizeOf(type)));
      ExpectSameAsCpu(inputs, {kHeadrace, type, {chunk_size, 2, 1, true}}, chunk_size / 8);
    }
  }
  ExpectSameAsCpu({Pattern(5, 4, 2000), Pattern(13, 4, 3)},
                  {kHeadrace, DType::kInt32, {4096, 7, 7, true}}, 1);
  ExpectSameAsCpu({Pattern(5, 2, 3000)}, {kNvcomp22, DType::kInt16, {4096, 7, 7, true}}, 1);
}

TEST_F(GpuBatch, SharesALongStreamAmongBlocks) {
  for (const StreamFormat format : {kHeadrace, kNvcomp22})
    ExpectSameAsCpu({Pattern(5, 8, 70 * 512 + 3)}, {format, DType::kInt64}, 0);
}

TEST_F(GpuBatch, DecodesAnNvcompChunkThatIsLargerThanItsValues) {
  const std::string input = Pattern(0, 1, 4096) + Pattern(1, 1, 8 * 4096);
  const BatchOptions options{kNvcomp22, DType::kUInt8, {4096, 3, 0, false}};
  EXPECT_GT(Load<uint32_t>(AsBytes(CompressedOnCpu(input, options)).data() + 8), 6 * 4096U);
  ExpectSameAsCpu({input}, options, 0);
}

TEST_F(GpuBatch, DecodesNvcompStreamsWithMoreDeltasThanRuns) {
  const std::string input = Pattern(5, 4, 1500);
  std::string stream(MaxNvcompSize(input.size()), '\0');
  stream.resize(*EncodeNvcomp(AsBytes(input), DType::kInt32, {4096, 1, 3, true},
                              std::as_writable_bytes(std::span(stream))));
  ASSERT_EQ(stream[1], 3);
  EXPECT_TRUE(SameBytes(Decompress({stream}, {input.size()}, {kNvcomp22})[0].bytes, input));
}

TEST_F(GpuBatch, GivesEachBufferItsOwnStatus) {
  const std::string input = Pattern(3, 4, 2000);
  for (const StreamFormat format : {kHeadrace, kNvcomp22}) {
    const BatchOptions options{format};
    const std::string stream = CompressedOnCpu(input, options);
    const auto written = Compress({input + "x", input, input, input}, options,
                                  {9000, stream.size() - 1, 3, stream.size()});
    EXPECT_EQ(written[0].status, Status::kRaggedLength);
    EXPECT_EQ(written[1].status, Status::kOutputTooSmall);
    EXPECT_EQ(written[2].status, Status::kOutputTooSmall);
    EXPECT_TRUE(SameBytes(written[3].bytes, stream));
    EXPECT_EQ(Compress({input}, options, {}, 2)[0].status, Status::kMisaligned);

    const auto read =
        Decompress({stream, stream.substr(0, stream.size() - 4), stream + "more", "abc", stream},
                   {7999, 8000, 8000, 8000, 9000}, {format});
    EXPECT_EQ(read[0].status, Status::kOutputTooSmall);
    for (const size_t i : {1, 2, 3}) EXPECT_EQ(read[i].status, Status::kDamaged) << i;
    EXPECT_TRUE(SameBytes(read[4].bytes, input));
    EXPECT_EQ(Decompress({stream}, {8000}, {format}, 0, 2)[0].status, Status::kMisaligned);

    const auto sizes =
        OnGpu({stream, "abc"}, {8000, 0}, 0, 0, [&](auto in, auto, auto results, size_t count) {
          cuda::DecompressedSizes(in, results, count, format, nullptr);
        });
    EXPECT_EQ(sizes[0].bytes.size(), 8000U);
    EXPECT_EQ(sizes[1].status, Status::kDamaged);
  }
  EXPECT_THROW(Compress({}, {kNvcomp22, DType::kFloat32}), UsageError);
  EXPECT_TRUE(Compress({}, {}).empty());
  EXPECT_TRUE(Decompress({}, {}, {}).empty());
}

std::string BufferOf(const std::string& values, DType type, Codec codec) {
  return std::string(AsText(
      CompressedBuffer::Compress(AsBytes(values), type, {values.size() / SizeOf(type)}, {codec})
          .bytes()));
}

TEST_F(GpuBatch, SaysWhichSoundStreamsItDoesNotDecode) {
  const auto read = Decompress({BufferOf(Pattern(4, 8, 3000), DType::kInt64, Codec::kZstd),
                                BufferOf(Pattern(8, 8, 3000), DType::kInt64, Codec::kAuto)},
                               {24000, 24000}, {});
  EXPECT_EQ(read[0].status, Status::kUnsupported);
  EXPECT_EQ(read[1].status, Status::kUnsupported);
}

TEST_F(GpuBatch, ChecksumsCatchAChangeInAnyByteUnlessTurnedOff) {
  const std::string input = Pattern(3, 2, 300);
  const std::string stream = CompressedOnCpu(input, {kHeadrace, DType::kInt16, {512, 0, 1, true}});
  Strings streams(stream.size(), stream);
  for (size_t i = 0; i < stream.size(); ++i) streams[i][i] ^= static_cast<char>(1 << i % 8);
  const std::vector<size_t> sizes(streams.size(), input.size());
  for (const Outcome& outcome : Decompress(streams, sizes, {}))
    EXPECT_EQ(outcome.status, Status::kDamaged);
  EXPECT_TRUE(
      SameBytes(Decompress(streams, sizes, {.verify_checksums = false}).back().bytes, input));
}

// Where the CPU decodes the changed stream, so must the GPU, and to the same values.
void ExpectSameVerdicts(const std::string& stream, size_t size, StreamFormat format, size_t first,
                        std::mt19937& random) {
  Strings streams(24, stream);
  const size_t end = stream.size() - (format == kHeadrace ? kChecksumSize : 0);
  for (std::string& changed : streams) {
    const size_t reach = random() % 4 == 0 ? end - first : std::min<size_t>(end - first, 48);
    changed[first + random() % reach] ^=
        static_cast<char>(random() % 2 == 0 ? 1 << random() % 8 : random());
    if (format == kHeadrace) {
      const std::span<std::byte> bytes = std::as_writable_bytes(std::span(changed));
      Store(Crc32c(bytes.subspan(first, end - first), 1), &bytes[end]);
    }
  }
  const auto outcomes =
      Decompress(streams, std::vector(streams.size(), size), {format}, random() % 16);
  for (size_t i = 0; i < streams.size(); ++i) {
    if (outcomes[i].status == Status::kUnsupported) continue;
    const Outcome expected = DecompressOnCpu(streams[i], size, format);
    const size_t at = std::ranges::mismatch(streams[i], stream).in2 - stream.begin();
    ASSERT_EQ(outcomes[i].status, expected.status) << "byte " << at - first;
    ASSERT_TRUE(SameBytes(outcomes[i].bytes, expected.bytes)) << "byte " << at - first;
  }
}

TEST_F(GpuBatch, AgreesWithTheCpuOnDamageThatNoChecksumCatches) {
  std::mt19937 random(3);
  for (const DType type : {DType::kUInt8, DType::kInt16, DType::kFloat32, DType::kInt64}) {
    for (int pattern = 0; pattern < kPatterns; ++pattern) {
      SCOPED_TRACE(fmt::format("{}, pattern {}", DTypeName(type), pattern));
      const std::string input = Pattern(pattern, SizeOf(type), 300 + random() % 200);
      for (const Codec codec : {Codec::kAuto, Codec::kCascaded}) {
        const std::string stream = BufferOf(input, type, codec);
        const size_t header = BufferHeader::Read(AsBytes(stream)).size;
        ExpectSameVerdicts(stream, input.size(), kHeadrace, header + stream[34], random);
      }
      const BatchOptions options{
          kNvcomp22, IsFloat(type) ? DType::kInt32 : type, {4096, 2, 1, pattern != 4}};
      ExpectSameVerdicts(CompressedOnCpu(input, options), input.size(), kNvcomp22, 0, random);
    }
  }
}

}  // namespace
}  // namespace headrace
