// nvCOMP's stream. Buffers have their exact size, so that the sanitizer sees any byte too many.
// The streams of nvCOMP's own kernels are compared in tests/python/test_nvcomp.py.
#include "codec/nvcomp.h"

#include "column/types.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

using Bytes = std::vector<std::byte>;

constexpr std::array kTypes = {DType::kInt8,  DType::kUInt8,  DType::kInt16, DType::kUInt16,
                               DType::kInt32, DType::kUInt32, DType::kInt64, DType::kUInt64};

// A walk whose steps and runs have sizes that are themselves random.
Bytes RandomValues(DType type, size_t count, std::mt19937_64& random) {
  const size_t size = SizeOf(type);
  const uint64_t steps = LowBits(static_cast<unsigned>(random() % (8 * size + 1)));
  const uint64_t mean_run = std::array{1, 2, 9, 60}[random() % 4];
  const bool walks = random() % 2 == 0;
  Bytes bytes(count * size);
  uint64_t value = random();
  for (size_t i = 0; i < count; ++i) {
    if (random() % mean_run == 0) value = (walks ? value : ~uint64_t{2}) + (random() & steps);
    std::memcpy(&bytes[i * size], &value, size);
  }
  return bytes;
}

Bytes Encode(ByteSpan values, DType type, const CascadedOptions& options, uint8_t fill = 0xff) {
  Bytes stream(MaxNvcompSize(values.size()), std::byte{fill});
  const size_t size = EncodeNvcomp(values, type, options, stream).value();
  return {stream.begin(), stream.begin() + size};
}

Bytes Decode(ByteSpan stream) {
  Bytes values(ReadNvcompHeader(stream).size);
  DecodeNvcomp(stream, values);
  return values;
}

Bytes FromHex(std::string_view hex) {
  Bytes bytes;
  for (size_t i = 0; i < hex.size(); i += hex[i] == ' ' ? 1 : 2) {
    if (hex[i] != ' ') bytes.push_back(std::byte(std::stoi(std::string(hex, i, 2), nullptr, 16)));
  }
  return bytes;
}

// Those that a stream can have, which are more than CheckNvcompOptions() lets one write.
std::vector<CascadedOptions> EveryOptionSet(DType type) {
  std::vector<CascadedOptions> sets;
  for (unsigned rles = 0; rles <= 7; ++rles) {
    const unsigned most_deltas = SizeOf(type) == 8 ? 7 - (rles + 1) / 2 : 7;
    for (unsigned deltas = 0; deltas <= most_deltas; ++deltas) {
      for (const bool use_bp : {false, true}) sets.push_back({4096, rles, deltas, use_bp});
    }
  }
  return sets;
}

// The example in docs/formats/nvcomp.md.
const Bytes kExample = FromHex(
    "01010102 80000000 28000000 0c000000 0c000000 0a000000"
    "0a000000 03000500 40610000 ffff0000 02000300 04000000");

TEST(Nvcomp, TheDocumentedExampleHasItsBytes) {
  std::vector<int16_t> values(10, 10);
  values.resize(30, 13);
  values.resize(64, 12);
  EXPECT_EQ(Encode(std::as_bytes(std::span(values)), DType::kInt16, {4096, 1, 1, true}), kExample);
}

TEST(Nvcomp, EveryTypeAndOptionSetComesBackAndEveryTargetWritesTheSameBytes) {
  std::mt19937_64 random(1);
  size_t compressed = 0;
  size_t raw = 0;
  for (const DType type : kTypes) {
    const size_t per_chunk = kNvcompChunkSize / SizeOf(type);
    for (const CascadedOptions& options : EveryOptionSet(type)) {
      for (const size_t count : {random() % 40, per_chunk * (1 + random() % 2) + random() % 3 - 1,
                                 random() % (2 * per_chunk)}) {
        const Bytes values = RandomValues(type, count, random);
        // Whatever the output held before, the padding is the same.
        const Bytes expected = Encode(values, type, options, 0);
        ++(ReadNvcompHeader(expected).options == options ? compressed : raw);
        ForEachTarget([&] {
          ASSERT_TRUE(Encode(values, type, options) == expected);
          ASSERT_TRUE(Decode(expected) == values);
        });
        ASSERT_FALSE(HasFailure()) << DTypeName(type) << " " << options.num_rles << " "
                                   << options.num_deltas << " " << options.use_bp << " " << count;
      }
    }
  }
  EXPECT_GT(compressed, 1000U);
  EXPECT_GT(raw, 500U);
}

TEST(Nvcomp, ADeltaOverNothingIsStoredRaw) {
  const Bytes constant(4000, std::byte{7});
  const Bytes stream = Encode(constant, DType::kInt32, {.num_rles = 2, .num_deltas = 2});
  EXPECT_EQ(ReadNvcompHeader(stream).options, (CascadedOptions{4096, 0, 0, false}));
  EXPECT_EQ(Decode(stream), constant);
}

TEST(Nvcomp, AnOutputOfAnySizeHoldsTheWholeStreamOrIsRefused) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 64; ++round) {
    const DType type = kTypes[round % 8];
    const Bytes values = RandomValues(type, random() % 100, random);
    const Bytes expected = Encode(values, type, {});
    for (size_t room = 0; room <= expected.size(); ++room) {
      Bytes out(room);
      ASSERT_EQ(EncodeNvcomp(values, type, {}, out).has_value(), room == expected.size());
      ASSERT_TRUE(room < expected.size() || out == expected);
    }
  }
}

TEST(Nvcomp, EachKindOfDamageIsNamed) {
  const auto with = [](size_t offset, uint8_t value) {
    Bytes stream = kExample;
    stream[offset] = std::byte{value};
    return MessageOf([&] { Decode(stream); });
  };
  EXPECT_CONTAINS(with(0, 8), "num_rles is 8");
  EXPECT_CONTAINS(with(1, 27), "68 bytes of metadata");
  EXPECT_CONTAINS(with(3, 8), "type code is 8");
  EXPECT_CONTAINS(with(4, 129), "not a whole number of int16 values");
  EXPECT_CONTAINS(with(4, 130), "byte 8: a chunk has 64 values, expected 65");
  EXPECT_CONTAINS(with(4, 126), "a layer has 64 values, expected at most 63");
  EXPECT_CONTAINS(with(7, 255), "too short for 4278190208 bytes");
  EXPECT_CONTAINS(with(8, 44), "size is 44, but it has 40 bytes");
  EXPECT_CONTAINS(with(24, 0), "a run has length 0");
  EXPECT_CONTAINS(with(28, 2), "2 lengths for 3 runs");
  EXPECT_CONTAINS(with(28, 7), "7 codes of 5 bits has 12 bytes, expected 16");
  EXPECT_CONTAINS(with(30, 17), "a width is 17 bits");
  Bytes longer = kExample;
  longer.resize(longer.size() + 4);
  EXPECT_CONTAINS(MessageOf([&] { Decode(longer); }), "4 bytes follow the last chunk");
}

TEST(Nvcomp, ACutStreamIsAnErrorAndAChangedOneGivesDataOrAnError) {
  std::mt19937_64 random(3);
  size_t decoded = 0;
  size_t refused = 0;
  ForEachTarget([&] {
    for (int round = 0; round < 160; ++round) {
      const DType type = kTypes[round % 8];
      const std::vector<CascadedOptions> sets = EveryOptionSet(type);
      const Bytes sound = Encode(RandomValues(type, random() % (6000 / SizeOf(type)), random), type,
                                 sets[random() % sets.size()]);
      const Bytes cut(sound.begin(), sound.begin() + 1 + random() % (sound.size() - 1));
      ASSERT_THROW(Decode(cut), DataError);
      for (int trial = 0; trial < 40; ++trial) {
        Bytes stream = sound;
        for (size_t left = 1 + random() % 3; left > 0; --left) {
          // Sizes, counts and widths lie mostly near the start.
          std::byte& byte = stream[random() % std::min<size_t>(stream.size(), 12 << trial % 10)];
          byte ^= std::byte(random() % 2 == 0 ? 1 << random() % 8 : random());
        }
        try {
          ASSERT_LE(Decode(stream).size(), 512 * stream.size());
          ++decoded;
        } catch (const DataError&) {
          ++refused;
        }
      }
    }
  });
  EXPECT_GT(decoded, 1000U);
  EXPECT_GT(refused, 1000U);
}

TEST(Nvcomp, OptionsThatItWouldIgnoreOrDecodeWronglyAreRefused) {
  const auto message = [](DType type, CascadedOptions options) {
    return MessageOf<UsageError>([&] { CheckNvcompOptions(type, options); });
  };
  EXPECT_CONTAINS(message(DType::kInt32, {.chunk_size = 8192}), "always 4096");
  EXPECT_CONTAINS(message(DType::kInt32, {.num_rles = 1, .num_deltas = 2}), "wrongly");
  EXPECT_CONTAINS(message(DType::kInt32, {.num_rles = 8}), "num_rles is 8");
  EXPECT_CONTAINS(message(DType::kInt8, {.num_rles = 0, .num_deltas = 8}), "num_deltas is 8");
  EXPECT_CONTAINS(message(DType::kInt64, {.num_rles = 7, .num_deltas = 4}), "72 bytes of metadata");
  EXPECT_CONTAINS(message(DType::kFloat32, {}), "integers, not float32");
  EXPECT_NO_THROW(CheckNvcompOptions(DType::kInt64, {.num_rles = 7, .num_deltas = 3}));
  EXPECT_NO_THROW(CheckNvcompOptions(DType::kInt64, {.num_rles = 0, .num_deltas = 7}));
}

}  // namespace
}  // namespace headrace
