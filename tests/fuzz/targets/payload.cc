// Payloads to columns: Examples, SequenceExamples, the tensors within them, and image records.
#include "payload/example_rows.h"
#include "payload/payloads.h"
#include "streams/compress.h"
#include "table/batches.h"
#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

using Payloads = std::span<const ByteSpan>;

// What a caller may ask of the features "a" to "c", whatever they hold.
const std::vector<Feature>& WantedTypes() {
  static const std::vector<Feature> kTypes = {
      {DType::kInt64, {}, true},
      {DType::kFloat32, {}, false, std::vector{0.5}},
      {DType::kInt16, {kRagged}, true},
      {DType::kFloat16, {2, kRagged}, true},
      {DType::kInt32, {kRagged, 2}, true},
      {DType::kFloat64, {kRagged, kRagged, kRagged}, true},
      {DType::kBool, {2}, true},
      {DType::kString, {kRagged, kRagged}, true},
      {DType::kBytes, {2}, false, Strings{"x"}},
      {DType::kNull, {kRagged}, true},
  };
  return kTypes;
}

// Each way in which TFDS can lay out a column "a", with "b" and "c" for its lengths and shapes.
const std::vector<Declared>& DeclaredColumns() {
  using enum Declared::Encoding;
  static const std::vector<Declared> kColumns = {
      {{DType::kUInt64, {kRagged}}, "a"},
      {{DType::kInt32, {kRagged, kRagged, kRagged}}, "a", kList, 3, {"b", "c"}},
      {{DType::kBytes, {kRagged, kRagged}}, "a", kList, 2, {"b"}},
      {{DType::kInt16, {kRagged, 2}}, "a", kBytes, 1},
      {{DType::kUInt8, {kRagged, kRagged}}, "a", kZlib, 0, {}, "c"},
      {{DType::kUInt8, {kRagged, kRagged, kRagged, kRagged}}, "a", kBytes, 2, {"b"}, "c"},
  };
  return kColumns;
}

Batch Parse(const PayloadKind& kind, const Schema& schema, Payloads payloads,
            const PayloadHints& hints = {}) {
  Batch batch = EmptyBatch(std::make_shared<Schema>(schema));
  kind.make_parser(schema, hints)->Parse(payloads, batch.columns);
  batch.num_rows = payloads.size();
  return batch;
}

std::string Serialized(const Survey& survey) {
  Buffer out;
  survey.AppendTo(Contents::kExamplesOrImages, out);
  return TextOf(out);
}

void ParseAsFound(Payloads payloads) {
  Survey survey(payloads, Contents::kExamplesOrImages);
  survey.images.EndFile();
  const std::string saved = Serialized(survey);
  ByteCursor in(AsBytes(saved));
  Require(Serialized(Survey::Read(Contents::kExamplesOrImages, in)) == saved,
          "a survey comes back from its bytes");

  const PayloadKind& kind = DetectPayload(survey);
  const auto schema_of = [&](const Survey& any) {
    return SchemaOf(kind.columns(
        any, {}, [](const std::string&) { return true; }, [](uint64_t) { return Location(); }));
  };
  Schema schema;
  if (!Accepts([&] { schema = schema_of(survey); })) return;
  Survey joined;
  for (const ByteSpan& payload : payloads)
    joined.Append(Survey({&payload, 1}, Contents::kExamplesOrImages));
  joined.images.EndFile();
  Require(schema_of(joined) == schema, "surveys can be joined");

  if (survey.images.is_face_set()) return;  // not all of its records are rows
  // The schema is exact, so nothing may be refused from here on.
  const Batch batch = Parse(kind, schema, payloads);
  const std::string lines = CheckedLines(batch);
  if (!kind.name.ends_with("example") || lines.empty()) return;
  ExampleRows written(batch);
  std::string again;
  for (size_t row = 0; row < batch.num_rows; ++row) {
    const std::string_view payload = AsText(written(row));
    const std::vector<std::byte> padded = Exact(payload, Buffer::kSlack);
    again += Lines(Parse(kind, schema, std::array{std::span(padded).first(payload.size())}));
  }
  Require(again == lines, "rows come back from the Examples that we write");
}

void Run(Input input) {
  const unsigned mode = input.Choice(4);
  const unsigned first = input.Choice(256);
  std::vector<std::vector<std::byte>> padded;
  std::vector<ByteSpan> payloads;
  while (!input.empty() && payloads.size() < 8) {
    const std::string_view part = input.Part();
    payloads.emplace_back(padded.emplace_back(Exact(part, Buffer::kSlack)).data(), part.size());
  }
  if (mode == 0) return ParseAsFound(payloads);

  const auto wanted = [&](size_t i) { return WantedTypes()[(first + i) % WantedTypes().size()]; };
  Accepts([&] {
    if (mode == 1) {
      const Schema schema = {{"a", wanted(0)}, {"b", wanted(2)}};
      CheckedLines(Parse(FindPayloadKind("sequence_example"), schema, payloads));
    } else if (mode == 2) {
      const Declared& column = DeclaredColumns()[first % DeclaredColumns().size()];
      CheckedLines(
          Parse(FindPayloadKind("example"), {{"a", column.type}}, payloads, {{{"a", column}}}));
    } else {
      const Schema schema = {{"label", wanted(0)}, {"image", {DType::kBytes}}};
      CheckedLines(Parse(FindPayloadKind("image"), schema, payloads, {{}, first >= 128}));
    }
  });
}

std::string Deflated(std::string_view bytes) {
  MemorySink sink;
  const std::unique_ptr<CompressingSink> zlib = Compress(sink, {"zlib"});
  zlib->Write(AsBytes(bytes));
  zlib->Finish();
  return TextOf(sink.buffer);
}

Strings Seeds() {
  ExampleBuilder builder;
  Strings payloads;
  const auto finish = [&] { payloads.emplace_back(AsText(builder.Finish())); };
  const auto add_lengths = [&](std::vector<int64_t> b, std::vector<int64_t> c) {
    builder.Add("b", b);
    builder.Add("c", c);
    finish();
  };
  // TensorProtos of int32[2, 2]: with raw values, and with a list of them that stops short.
  const std::string head = "\x08\x03\x12\x08\x12\x02\x08\x02\x12\x02\x08\x02";
  for (const std::string& bytes :
       {head + "\x22\x10" + std::string(16, '\0'), head + "\x3a\x02\x05\x06", std::string("abcd"),
        Deflated("abcd")}) {
    builder.Add("a", std::array<std::string_view, 1>{bytes});
    add_lengths({1}, {2, 2});
  }
  builder.Add("a", std::vector<int64_t>{1, 0, 300, -4});
  add_lengths({1, 1}, {3, 1});
  builder.Add("a", std::array{1.0F});
  builder.AddUnset("b");
  finish();
  builder.BeginList("a");
  for (const float step : {1.0F, 2.0F}) builder.Add("", std::array{step, -step});
  builder.EndList();
  add_lengths({}, {7});
  // An image record with two labels.
  payloads.push_back(std::string("\2").append(31, '\0') + "jpeg");

  Strings seeds = {Seed({0, 0}, SampleExamples(4)), Seed({0, 0}, SampleExamples(1, 54))};
  for (const std::string& payload : payloads) {
    seeds.push_back(Seed({0, 0}, {payload, payload}));
    seeds.push_back(Seed({3, 2}, {payload}));
    for (unsigned first = 0; first < DeclaredColumns().size(); ++first) {
      for (const unsigned mode : {1, 2}) seeds.push_back(Seed({mode, first}, {payload}));
    }
  }
  return seeds;
}

}  // namespace

const Target kPayload{"payload", Seeds, Run};

}  // namespace headrace::fuzz
