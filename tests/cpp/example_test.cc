// The odd encodings are compared with protobuf itself in tests/python/test_example_encodings.py.
#include "column/builder.h"
#include "payload/key_table.h"
#include "payload/payloads.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

using namespace std::string_literals;

// The row as JSON, or why there is none. The payload has just the slack that it is promised.
std::string Parse(const std::string& payload) {
  std::vector<std::byte> bytes(payload.size() + Buffer::kSlack, std::byte{0x0a});
  std::ranges::copy(AsBytes(payload), bytes.begin());
  const std::array payloads = {ByteSpan(bytes).first(payload.size())};
  const Survey survey(payloads, Contents::kExamples);
  const PayloadKind& kind = FindPayloadKind("sequence_example");
  try {
    const auto columns = kind.columns(
        survey, {}, [](const std::string&) { return true; }, [](uint64_t) { return Location(); });
    Batch batch = EmptyBatch(std::make_shared<Schema>(SchemaOf(columns)));
    kind.make_parser(*batch.schema, {})->Parse(payloads, batch.columns);
    batch.num_rows = 1;
    return Lines(batch);
  } catch (const DataError& error) {
    return error.what();
  }
}

std::string SmallSequenceExample() {
  ExampleBuilder builder;
  builder.Add("a", std::array<int64_t, 1>{7});
  builder.BeginList("s");
  builder.Add("", std::array<int64_t, 2>{1, 2});
  builder.Add("", std::array<int64_t, 1>{3});
  builder.EndList();
  return std::string(AsText(builder.Finish()));
}

TEST(ExampleBuilder, WritesProtobufsBytes) {
  ExampleBuilder builder;
  builder.Add("a", std::array<int64_t, 3>{1, 300, -1});
  builder.Add("b", std::array{1.5F});
  builder.Add("c", std::array<std::string_view, 2>{"hi", ""});
  const std::string payload(AsText(builder.Finish()));
  EXPECT_EQ(payload,
            "\x0a\x36\x0a\x16\x0a\x01\x61\x12\x11\x1a\x0f\x0a\x0d\x01\xac\x02\xff\xff\xff\xff\xff"
            "\xff\xff\xff\xff\x01\x0a\x0d\x0a\x01\x62\x12\x08\x12\x06\x0a\x04\x00\x00\xc0\x3f\x0a"
            "\x0d\x0a\x01\x63\x12\x08\x0a\x06\x0a\x02\x68\x69\x0a\x00"s);
  EXPECT_EQ(Parse(payload), R"({"a":[1,300,-1],"b":1.5,"c":[{"bytes":"hi"},{"bytes":""}]})"
                            "\n");
  EXPECT_EQ(Parse(SmallSequenceExample()), "{\"a\":7,\"s\":[[1,2],[3]]}\n");
}

TEST(ExampleBuilder, RefusesWhatItWouldChange) {
  ExampleBuilder builder;
  EXPECT_EQ(
      MessageOf([&] {
        builder.Add("x", DType::kFloat64, std::as_bytes(std::span<const double>(std::array{0.1})));
      }),
      "feature \"x\" does not fit an Example: float32 cannot hold the float64 value 0.1 exactly");
}

TEST(ExampleParser, AnyBytesGiveARowOrAnErrorAndNeverTouchOtherMemory) {
  std::vector<std::string> seeds = SampleExamples(12);
  seeds.push_back(SmallSequenceExample());
  std::mt19937_64 random(9);
  std::array<int, 2> outcomes{};
  for (int round = 0; round < 20'000; ++round) {
    std::string payload = seeds[random() % seeds.size()];
    for (uint64_t edits = 1 + random() % 3; edits > 0; --edits) {
      char& byte = payload[random() % payload.size()];
      byte = static_cast<char>(random() % 2 == 0 ? random() : byte + random() % 5 - 2);
    }
    if (round % 10 == 0) payload.resize(random() % payload.size());
    ++outcomes[Parse(payload).starts_with('{') ? 1 : 0];
  }
  EXPECT_GT(outcomes[0], 1000);
  EXPECT_GT(outcomes[1], 1000);
}

TEST(ExampleParser, KnowingOtherRecordsNeverChangesARowOrAnError) {
  Schema schema;
  std::vector<std::string> seeds;
  for (const size_t name_size : {1, 4, 9, 22, 23, 40}) {
    const auto name = [&](char letter) { return std::string(name_size, letter); };
    schema.push_back({name('i'), {DType::kInt64, {kRagged}, true}});
    schema.push_back({name('f'), {DType::kFloat32, {kRagged}, true}});
    schema.push_back({name('b'), {DType::kBytes, {kRagged}, true}});
    for (const int64_t number : {int64_t{1}, int64_t{300}, int64_t{1} << 55, int64_t{-1}}) {
      ExampleBuilder builder;
      builder.Add(name('i'), std::array{number});
      builder.Add(name('f'), std::array{static_cast<float>(number)});
      builder.Add(name('b'), std::array<std::string_view, 1>{"text"});
      builder.Add(name('u'), std::array{number});
      seeds.emplace_back(AsText(builder.Finish()));
    }
  }
  const auto new_parser = [&] { return FindPayloadKind("example").make_parser(schema, {}); };
  const auto outcome = [&](PayloadParser& parser, const std::string& payload) -> std::string {
    const std::string padded = payload + std::string(Buffer::kSlack, '\n');
    Batch batch = EmptyBatch(std::make_shared<Schema>(schema));
    batch.num_rows = 1;
    try {
      parser.Parse(std::array{AsBytes(padded).first(payload.size())}, batch.columns);
      return Lines(batch);
    } catch (const DataError& error) {
      return error.what();
    }
  };
  ForEachTarget([&] {
    const auto knowing = new_parser();
    std::mt19937_64 random(10);
    for (int round = 0; round < 1500; ++round) {
      std::string payload = seeds[random() % seeds.size()];
      ASSERT_EQ(outcome(*knowing, payload)[0], '{');
      char& byte = payload[random() % payload.size()];
      byte = static_cast<char>(byte ^ 1 << random() % 8);
      ASSERT_EQ(outcome(*knowing, payload), outcome(*new_parser(), payload)) << round;
    }
  });
}

TEST(KeyTable, TellsApartNamesThatDifferAnywhere) {
  std::vector<std::string> names;
  for (size_t size = 0; size < 45; ++size) {
    names.emplace_back(size, '\0');
    for (size_t i = 0; i < size; ++i) names.emplace_back(size, '\0')[i] = 'x';
  }
  KeyTable table;
  const auto find = [&](const std::string& name) {
    return table.Find(AsBytes(name + std::string(16, 'y')).first(name.size()));
  };
  for (const std::string& name : names) {
    ASSERT_EQ(find(name), KeyTable::kAbsent);
    table.Add(name);
  }
  for (uint32_t i = 0; i < names.size(); ++i) ASSERT_EQ(find(names[i]), i);
}

}  // namespace
}  // namespace headrace
