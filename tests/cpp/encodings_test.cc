#include "codec/array_encoder.h"
#include "codec/cascaded.h"
#include "codec/chunked_array.h"
#include "codec/decoder.h"
#include "codec/dictionary.h"
#include "column/types.h"
#include "tests/cpp/support.h"
#include "tests/cpp/values.h"

namespace headrace {
namespace {

using enum EncodingId;

// From and to memory of the exact size, so that the sanitizer sees any step past either.
std::string Decode(ByteSpan chunk, size_t value_size, size_t count, Range wanted,
                   ByteSpan dictionary = {}) {
  const std::vector<std::byte> exact(chunk.begin(), chunk.end());
  std::vector<std::byte> out(wanted.size() * value_size);
  CodecScratch scratch;
  ListDecoder::DecodeChunk(exact, {value_size, count, wanted, out.data()},
                           {dictionary, value_size, false}, scratch);
  return std::string(AsText(out));
}

Range RandomRange(size_t count, std::mt19937_64& random) {
  const uint64_t begin = random() % count;
  return {begin, begin + 1 + random() % (count - begin)};
}

TEST(Encodings, EachComesBackWholeAndInPartOnEveryTarget) {
  std::mt19937_64 random(3);
  ForEachTarget([&] {
    for (const Encoding* encoding : Encodings()) {
      int tried = 0;
      for (int round = 0; round < 20 * kKinds; ++round) {
        const auto [values, bytes, dictionary, size, count] =
            ChunkIn(*encoding, static_cast<Kind>(round % kKinds), random);
        if (bytes.empty()) continue;
        ++tried;
        for (const Range wanted : {Range{0, count}, RandomRange(count, random)}) {
          ASSERT_EQ(Decode(bytes.bytes(), size, count, wanted, dictionary.bytes()),
                    AsText(values.bytes()).substr(wanted.begin * size, wanted.size() * size))
              << encoding->name << " " << round;
        }
      }
      EXPECT_GE(tried, 5) << encoding->name;
    }
  });
}

TEST(Encodings, DamagedBytesGiveAnErrorOrValuesAndNeverTouchOtherMemory) {
  std::mt19937_64 random(5);
  ForEachTarget([&] {
    int refused = 0;
    for (int round = 0; round < 400; ++round) {
      const Chunk chunk = ChunkIn(*Encodings()[round % Encodings().size()],
                                  static_cast<Kind>(round % kKinds), random);
      for (int trial = 0; trial < 40 && !chunk.bytes.empty(); ++trial) {
        std::string bytes(AsText(chunk.bytes.bytes()));
        const size_t reach = trial % 2 == 0 ? 24 : SIZE_MAX;
        bytes[random() % std::min(bytes.size(), reach)] =
            static_cast<char>(random() >> random() % 64);
        if (trial % 8 == 0) bytes.resize(random() % bytes.size());
        try {
          Decode(AsBytes(bytes), chunk.value_size, chunk.count, RandomRange(chunk.count, random),
                 chunk.dictionary.bytes());
        } catch (const DataError&) {
          ++refused;
        }
      }
    }
    EXPECT_GT(refused, 2000);
  });
}

TEST(Encodings, WhatTheFormatForbidsIsNamed) {
  const auto problem = [](const std::vector<uint8_t>& bytes, size_t count) {
    return MessageOf([&] { Decode(std::as_bytes(std::span(bytes)), 1, count, {0, count}); });
  };
  EXPECT_CONTAINS(problem({12}, 1), "encoding 12 is unknown");
  EXPECT_CONTAINS(problem({0, 5, 5}, 1), "1 byte too many");
  EXPECT_CONTAINS(problem({1, 9, 0, 0, 0}, 1), "a bit width is 9, expected 0 to 8");
  EXPECT_CONTAINS(problem({3, 2, 0, 0, 0, 0, 2, 0, 0, 7, 7}, 2),
                  "run lengths do not make 2 values");
  EXPECT_CONTAINS(problem({3, 1, 0, 4, 2, 0, 0, 7}, 2), "a delta list where none may be");
  EXPECT_CONTAINS(problem({5, 1, 0, 0, 2, 0, 0, 7, 0, 1, 1}, 2), "a patch lies past");
  EXPECT_CONTAINS(problem({7, 0, 0}, 1), "rank 0 is not in a dictionary of 0 values");
  EXPECT_CONTAINS(problem({8, 0, 0, 0}, 1), "values of 1 byte cannot have");
  EXPECT_CONTAINS(problem({2, 0, 9, 0, 0, 0, 0, 0, 0, 1, 0, 0}, 1), "need more than their 1 byte");
  EXPECT_CONTAINS(problem({11, 1, 0, 3, 0, 7, 0, 8}, 2), "does not flag 1 value");
  EXPECT_CONTAINS(problem({11, 1, 0, 0, 0, 7, 0, 8}, 2), "does not flag 1 value");
  EXPECT_CONTAINS(problem({7, 1, 0, 0}, 1), "rank 0 is not in a dictionary of 0 values");
  EXPECT_CONTAINS(problem(std::vector<uint8_t>(100, 7), 1), "nested too deeply");
}

TEST(Encodings, ASplitListHasTheDocumentedBytes) {
  const std::vector<uint8_t> chunk = {11, 2, 0, 0b01010, 0, 70, 80, 7, 1, 1, 0, 0b010};
  EXPECT_EQ(Decode(std::as_bytes(std::span(chunk)), 1, 5, {0, 5}, AsBytes("ab")), "aFbPa");
}

TEST(Encodings, PackedRanksAreRefusedOnlyIfOneLiesPastTheDictionary) {
  const auto decode = [](uint8_t reference, uint8_t codes) {
    const std::vector<uint8_t> chunk = {7, 1, 1, reference, codes};
    return Decode(std::as_bytes(std::span(chunk)), 1, 2, {0, 2}, AsBytes("abc"));
  };
  EXPECT_EQ(decode(1, 0b01), "cb");
  EXPECT_EQ(decode(2, 0b00), "cc");
  EXPECT_CONTAINS(MessageOf([&] { decode(2, 0b10); }), "rank 3 is not in a dictionary of 3");
}

TEST(Cascaded, HasTheDocumentedBytes) {
  const std::vector<int16_t> values = {10, 10, 10, 13, 13, 12, 12, 12, 12};
  CodecScratch scratch;
  Planner planner{scratch};
  Buffer chunk;
  PlanCascade(List::Of(std::span(values), true), {.num_rles = 1}, planner).write(chunk);
  EXPECT_EQ(
      AsText(chunk.bytes()),
      std::string_view("\x03\x03\x00\x01\x02\x02\x00\x21\x04\x0a\x00\x01\x03\xff\xff\x04", 16));
}

TEST(Cascaded, EveryStackOfLayersComesBackWholeAndInPart) {
  std::mt19937_64 random(4);
  ForEachTarget([&] {
    for (unsigned round = 0; round < 128 * 8; ++round) {
      const CascadedOptions options{4096, round % 8, round / 8 % 8, round / 64 % 2 == 0};
      const auto dtype = static_cast<DType>(2 + round / 128);
      const size_t size = SizeOf(dtype);
      const size_t count = std::array{1, 2, 5, 200, 1025}[random() % 5];
      const Buffer values = MakeValues(static_cast<Kind>(random() % kKinds), dtype, count, random);
      CodecScratch scratch;
      Planner planner{scratch};
      const Plan plan = PlanCascade({values.bytes(), size, IsSigned(dtype)}, options, planner);
      ASSERT_EQ((plan.uses & SetOf({kRuns})) != 0, options.num_rles > 0);
      ASSERT_EQ((plan.uses & SetOf({kDelta})) != 0, options.num_deltas > 0);
      ASSERT_EQ(plan.uses & SetOf({options.use_bp ? kRaw : kPacked}), 0U);
      Buffer chunk;
      plan.write(chunk);
      for (const Range wanted : {Range{0, count}, RandomRange(count, random)}) {
        ASSERT_EQ(Decode(chunk.bytes(), size, count, wanted),
                  AsText(values.bytes()).substr(wanted.begin * size, wanted.size() * size))
            << round;
      }
    }
  });
}

TEST(Auto, FindsTheEncodingThatEachKindOfDataCallsFor) {
  struct Case {
    Kind kind;
    DType dtype;
    EncodingId encoding;
    double most_bits;
  };
  std::mt19937_64 random(6);
  for (const auto& [kind, dtype, encoding, most_bits] : {
           Case{Kind::kNoise, DType::kInt32, kRaw, 32.1},
           Case{Kind::kConstant, DType::kInt64, kRuns, 0.02},
           Case{Kind::kExtremes, DType::kUInt32, kPacked, 1.1},
           Case{Kind::kSorted, DType::kInt64, kDelta, 3.2},
           Case{Kind::kShortRuns, DType::kInt32, kRuns, 7.8},
           Case{Kind::kLongRuns, DType::kInt32, kRuns, 0.05},
           Case{Kind::kSkewed, DType::kUInt32, kTiers, 17.5},
           Case{Kind::kSparse, DType::kInt32, kPatched, 1.2},
           Case{Kind::kOutliers, DType::kInt64, kPatched, 4},
           Case{Kind::kMultiples, DType::kInt64, kDivisor, 4.2},
           Case{Kind::kFewDistinct, DType::kUInt64, kDictionary, 6.2},
           Case{Kind::kDecimals, DType::kFloat32, kDecimal, 19.5},
           Case{Kind::kDecimals, DType::kFloat64, kDecimal, 19.5},
           Case{Kind::kWeights, DType::kFloat32, kExponent, 28.2},
           Case{Kind::kWeights, DType::kBFloat16, kExponent, 12.2},
       }) {
    constexpr size_t kCount = 50'000;
    const Buffer values = MakeValues(kind, dtype, kCount, random);
    Buffer header;
    Buffer body;
    const EncodingSet uses = EncodeArray({dtype, values.bytes()}, {}, 1, header, body);
    SCOPED_TRACE(static_cast<int>(kind));
    EXPECT_NE(uses & SetOf({encoding}), 0U);
    EXPECT_LE(8.0 * static_cast<double>(body.size()) / kCount, most_bits);
  }
}

}  // namespace
}  // namespace headrace
