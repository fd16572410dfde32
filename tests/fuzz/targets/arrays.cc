// Files of plain arrays: ND4J's and VarLenArray's.
#include "array_files/nd4j.h"
#include "array_files/nd4j_array.h"
#include "array_files/nd4j_buffer.h"
#include "column/types.h"
#include "io/source.h"
#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

using namespace std::string_literals;

enum Mode : uint8_t { kNd4j, kVarLenRead, kVarLenWrite, kModes };

std::string Nd4jBytes(ByteSpan values, DType dtype, std::span<const uint64_t> shape, bool gzip) {
  MemorySink sink;
  nd4j::WriteArray(values, dtype, shape, gzip, sink);
  return TextOf(sink.buffer);
}

void ReadNd4j(std::string_view bytes) {
  const std::vector<std::byte> exact = Exact(bytes);
  std::vector<Nd4jArray> arrays;
  if (!Accepts([&] { arrays = nd4j::ReadFile(exact); })) return;
  Require(nd4j::IsFile(exact), "what reads is recognized");
  for (const Nd4jArray& array : arrays) {
    if (array.values.size() > 1 << 16) continue;
    const std::string saved = Nd4jBytes(array.values.bytes(), array.dtype, array.shape, false);
    const std::vector<Nd4jArray> again = nd4j::ReadFile(AsBytes(saved));
    Require(again.size() == 1 && again[0].dtype == array.dtype &&
                TextOf(again[0].values) == TextOf(array.values),
            "an array comes back once saved");
  }
}

// Four floats in a kind of compression that we only read, made from one that we write.
std::string Nd4jLossy(const std::string& algorithm, const std::string& payload) {
  const std::string gzip = Nd4jBytes(AsBytes(std::string(16, 'x')), DType::kFloat32, {{4}}, true);
  const size_t type = gzip.find("COMPRESSED") - 2;
  const size_t name = gzip.find("GZIP") - 2;
  Buffer size;
  size.AppendValue(nd4j::Swapped(uint64_t{payload.size()}));
  return gzip.substr(0, type - 8) + TextOf(size) + gzip.substr(type, name - type) + '\0' +
         static_cast<char>(algorithm.size()) + algorithm + TextOf(size) +
         gzip.substr(name + 14, 20) + payload;
}

Strings Nd4jFiles() {
  const std::string values(24, '\1');
  const std::string plain = Nd4jBytes(AsBytes(values), DType::kInt32, {{3, 2}}, false);
  const std::string floats = Nd4jBytes(AsBytes(values), DType::kFloat64, {{3}}, false);
  return {
      plain + Nd4jBytes(AsBytes(values), DType::kBool, {{2, 3, 4}}, true),
      Nd4jBytes({}, DType::kFloat16, {{2, 0}}, false),
      "\3" + plain + floats,                                 // a DataSet
      "\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0"s + plain + floats,  // a MultiDataSet
      "\0\0\0\1\0\0\0\3\0\0\0\1\0\6double\0\4real"s + floats.substr(floats.rfind("MIXED") - 2),
      Nd4jLossy("NOOP", std::string(16, 'a')),
      Nd4jLossy("FLOAT16", "abcdefgh"),
      Nd4jLossy("INT16", "abcdefgh"),
      Nd4jLossy("FLOAT8", "abcd"),
      Nd4jLossy("THRESHOLD", "\1\0\0\0\4\0\0\0abcd\0\0\0\0\2\0\0\0"s),
  };
}

// A VarLenArray's file is mostly zeros. Its input is the front and the back of each page.
constexpr size_t kPage = 4096;

Strings PageEnds(std::string_view file) {
  Strings ends;
  for (; !file.empty(); file.remove_prefix(kPage)) {
    const std::string_view front = file.substr(0, kPage / 2);
    const std::string_view back = file.substr(kPage / 2, kPage / 2);
    ends.emplace_back(front.substr(0, front.find_last_not_of('\0') + 1));
    ends.emplace_back(back.substr(std::min(back.find_first_not_of('\0'), back.size())));
  }
  return ends;
}

void ReadVarLen(Input input, bool writable) {
  std::string file;
  while (!input.empty() && file.size() < 40 * kPage) {
    const std::string_view front = input.Part().substr(0, kPage / 2);
    const std::string_view back = input.Part().substr(0, kPage / 2);
    file.append(front).append(kPage - front.size() - back.size(), '\0').append(back);
  }
  WriteFile("a.hrv", file);
  Accepts([&] {
    VarLenArray array = VarLenArray::Open("a.hrv", writable);
    for (uint64_t row = 0; row < std::min<uint64_t>(array.size(), 20); ++row) {
      Accepts([&] {
        const std::string values(AsText(array[row].bytes));
        Require(
            values.size() == (array.Offset(row + 1) - array.Offset(row)) * SizeOf(array.dtype()),
            "a row lies between its offsets");
        if (writable) array.Set(row, AsBytes(values));
      });
    }
    if (!writable) return;
    const uint64_t row = array.Append(AsBytes("8 bytes."));
    array.Close();
    Require(AsText(VarLenArray::Open("a.hrv")[row].bytes) == "8 bytes.", "a new row is kept");
  });
}

void Run(Input input) {
  const unsigned mode = input.Choice(kModes);
  mode == kNd4j ? ReadNd4j(input.Rest()) : ReadVarLen(input, mode == kVarLenWrite);
}

Strings Seeds() {
  Strings seeds;
  for (const std::string& file : Nd4jFiles()) {
    nd4j::ReadFile(AsBytes(file));  // which throws if a seed is not sound
    seeds.push_back(Seed({kNd4j}, {file}));
  }
  for (const size_t long_row : {16, 4096}) {  // the second needs a segment of its own
    WriteOrRemove("a.hrv", "");
    VarLenArray array(DType::kInt16, {"a.hrv", 2, 16});
    for (const std::string& row : {"abcd"s, ""s, std::string(long_row, '\0'), "ef"s})
      array.Append(AsBytes(row));
    array.Set(0, AsBytes("wxyz"));
    array.Close();
    for (const Mode mode : {kVarLenRead, kVarLenWrite})
      seeds.push_back(Seed({mode}, PageEnds(ReadFile("a.hrv"))));
  }
  return seeds;
}

}  // namespace

const Target kArrays{"arrays", Seeds, Run};

}  // namespace headrace::fuzz
