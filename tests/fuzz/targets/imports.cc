// JSON Lines, JSON arrays and NumPy's arrays.
#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

enum Mode : uint8_t { kJson, kJsonWithSchema, kNpy, kModes };

std::optional<std::string> Converted(const std::string& name, std::string_view bytes,
                                     std::optional<Schema> schema = {}) {
  WriteFile(name, bytes);
  const std::vector<std::filesystem::path> paths = {name};
  Convert(paths, "out.hrp", {.codec = {Codec::kNone}}, {.schema = std::move(schema), .threads = 1});
  std::optional<std::string> lines;
  Require(Accepts<Error>([&] { lines = FirstRows(Dataset::Open({"out.hrp"}, {.threads = 1})); }),
          "what was converted can be read");
  return lines;
}

void Run(Input input) {
  const unsigned mode = input.Choice(kModes);
  const Schema schema = {{"a", {DType::kFloat32, {kRagged}, true}},
                         {"b.c", {DType::kBytes, {}, false, Strings{"none"}}},
                         {"d", {DType::kUInt8, {kRagged, 2}, true}},
                         {"m", {DType::kJson, {}, true}}};
  std::optional<std::string> lines;
  Accepts<Error>([&] {
    lines = Converted(mode == kNpy ? "a.npy" : "a.jsonl", input.Rest(),
                      mode == kJsonWithSchema ? std::optional(schema) : std::nullopt);
  });
  if (mode != kJsonWithSchema || !lines || lines->empty()) return;
  Require(Converted("a.jsonl", *lines, schema) == lines, "rows come back from the JSON we write");
}

std::string Npy(std::string_view type, std::string_view order, std::string_view shape) {
  const std::string header = std::string("{'descr': ")
                                 .append(type)
                                 .append(", 'fortran_order': ")
                                 .append(order)
                                 .append(", 'shape': ")
                                 .append(shape)
                                 .append(", }\n");
  std::string file = std::string("\x93NUMPY\1") + '\0' + static_cast<char>(header.size()) + '\0';
  file += header;
  for (int i = 0; i < 12; ++i) file.append("\1").append(3, '\0');
  return file;
}

Strings Seeds() {
  WriteRecords("rows", SampleExamples(4));
  const Strings files = {
      Lines(Dataset::Open({"rows"})),
      "\xef\xbb\xbf{\"a\":[1,2.5e3,-0.0],\"b\":{\"c\":\"\\u00e9\\n\"}}\r\n\n{\"d\":[[1,2]]}",
      R"({"a":[{"float":"nan"},NaN,-Infinity],"b":{"c":{"base64":"AP8="}},"d":[]})",
      R"( [{"m":[{"r":"u","c":"]}"},{"r":"a","t":[{"x":1}]}],"i":1},
           {"m":[{"c":[{"p":null}]}],"i":"b","n":[null,-0.5],"o":{}} ])",
      R"({"e":[{"f":true,"g":[[]]},{"f":false,"g":[[18446744073709551615]]}],"b":{}})",
  };
  Strings seeds;
  for (const std::string& file : files) {
    for (const Mode mode : {kJson, kJsonWithSchema}) seeds.push_back(Seed({mode}, {file}));
  }
  // Each has 48 bytes of values.
  for (const std::string& file :
       {Npy("'<i4'", "False", "(4, 3)"), Npy("'>f8'", "True", "(2, 3)"),
        Npy("'|b1'", "False", "(48,)"), Npy("'<U3'", "False", "(2, 2)"),
        Npy("'|S48'", "False", "()"), Npy("'<M8[s]'", "False", "(6,)"),
        Npy("[('a', '<u2', (2,)), ('', '|V4'), ('b', [('c', '<f2'), ('d', '|S2')])]", "False",
            "(4,)")}) {
    Converted("a.npy", file);  // which throws if a seed is not sound
    seeds.push_back(Seed({kNpy}, {file}));
  }
  return seeds;
}

}  // namespace

const Target kImports{"imports", Seeds, Run};

}  // namespace headrace::fuzz
