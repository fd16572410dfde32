#include <numeric>

#include "base/crc.h"
#include "column/builder.h"
#include "pack/reader.h"
#include "pack/writer.h"
#include "tests/cpp/support.h"
#include "tests/cpp/values.h"

namespace headrace {
namespace {

// A source with no memory(), as on a file system that cannot map.
class UnmappedSource final : public Source {
 public:
  explicit UnmappedSource(std::string bytes)
      : Source("pack", bytes.size()), bytes_(std::move(bytes)) {}

  mutable uint64_t bytes_read = 0;

 private:
  void Fetch(uint64_t offset, std::span<std::byte> out) const override {
    std::ranges::copy(AsBytes(bytes_).subspan(offset, out.size()), out.begin());
    bytes_read += out.size();
  }

  std::string bytes_;
};

std::shared_ptr<const Source> SourceOf(const std::string& pack, bool mapped) {
  if (!mapped) return std::make_shared<UnmappedSource>(pack);
  Buffer bytes;
  bytes.Append(AsBytes(pack));
  return std::make_shared<MemorySource>("pack", std::move(bytes));
}

void Write(const std::vector<Batch>& groups, Sink& sink, Codec codec = Codec::kAuto) {
  PackWriter writer(sink, *groups[0].schema);
  for (const Batch& group : groups) writer.Write(EncodedGroup(group, {codec}));
  writer.Finish({{"key", "value"}});
}

std::string Pack(const std::vector<Batch>& groups, Codec codec = Codec::kAuto) {
  MemorySink sink;
  Write(groups, sink, codec);
  return std::string(AsText(sink.buffer.bytes()));
}

std::string Read(const std::shared_ptr<const Source>& source,
                 std::optional<std::vector<uint64_t>> rows = {}) {
  const PackFile file(source);
  Batch batch = EmptyBatch(std::make_shared<Schema>(SchemaOf(file.footer.columns)));
  const PackSet packs({file}, *batch.schema);
  if (!rows) {
    rows.emplace(std::min<uint64_t>(packs.rows(), 10'000));
    std::iota(rows->begin(), rows->end(), 0);
  }
  PackCursor(packs).Read(*rows, batch.columns);
  batch.num_rows = rows->size();
  return Lines(batch);
}

std::vector<Batch> SmallGroups() {
  const Schema schema = {{"a", {DType::kInt64}},
                         {"b", {DType::kFloat32, {2}, true}},
                         {"c", {DType::kUInt16, {kRagged}}},
                         {"d", {DType::kBytes, {kRagged}, true}}};
  std::mt19937_64 random(6);
  return {RandomBatch(schema, 4, random), RandomBatch(schema, 3, random)};
}

TEST(Pack, RowsOfEveryTypeComeBackInAnyOrderAndCodec) {
  const std::vector<std::vector<int64_t>> shapes = {
      {}, {}, {0}, {3}, {2, 5}, {kRagged}, {kRagged, 2}, {2, kRagged}, {kRagged, kRagged, kRagged}};
  std::mt19937_64 random(7);
  for (int round = 0; round < 84; ++round) {
    Schema schema;
    for (uint64_t left = random() % 9; left > 0; --left) {
      const auto dtype = static_cast<DType>(random() % 16);
      schema.push_back(
          {std::to_string(left),
           {dtype, shapes[random() % shapes.size()], dtype == DType::kNull || random() % 2 == 0}});
    }
    std::vector<Batch> groups;
    std::vector<std::string> lines;
    for (const size_t rows : {1 + random() % 700, size_t{1}, size_t{128}}) {
      std::istringstream text(Lines(groups.emplace_back(RandomBatch(schema, rows, random))));
      for (std::string line; std::getline(text, line);) lines.push_back(line + '\n');
    }
    const auto source =
        SourceOf(Pack(groups, round < 60 ? Codec::kAuto : static_cast<Codec>(round / 2 % 4)),
                 round % 2 == 0);
    ASSERT_EQ(Read(source), std::accumulate(lines.begin(), lines.end(), std::string())) << round;
    std::vector<uint64_t> rows(150);
    std::string expected;
    for (uint64_t& row : rows) expected += lines[row = random() % lines.size()];
    ASSERT_EQ(Read(source, rows), expected) << round;
  }
}

TEST(Pack, GroupsMayDifferInTheirColumns) {
  const auto group = [](const std::string& name, const Feature& type) {
    return Batch{std::make_shared<Schema>(Schema{{name, {type.dtype, type.shape}}}),
                 {std::make_shared<Column>(DefaultRow(type))},
                 1};
  };
  using List = std::vector<int64_t>;
  const Batch scalar = group("x", {DType::kInt64, {}, false, List{1}});
  const std::string pack = Pack({scalar, group("x", {DType::kInt64, {2}, false, List{2, 3}}),
                                 group("y", {DType::kBool, {}, false, List{1}})});
  EXPECT_EQ(Read(SourceOf(pack, true)),
            "{\"x\":[1],\"y\":null}\n{\"x\":[2,3],\"y\":null}\n{\"x\":null,\"y\":true}\n");
  EXPECT_EQ(MessageOf([&] { Pack({scalar, group("x", {DType::kInt8, {}, false, List{1}})}); }),
            "column \"x\" is int8 here, but int64 in earlier rows");
}

TEST(Pack, ARowCostsItsOwnPageAndChunks) {
  Schema schema = {{"list", {DType::kInt64, {kRagged}}}};
  for (int i = 0; i < 40; ++i) schema.push_back({std::to_string(i), {DType::kInt32}});
  std::mt19937_64 random(8);
  const auto source = std::make_shared<UnmappedSource>(Pack({RandomBatch(schema, 8000, random)}));
  const PackSet packs({PackFile(source)}, schema);
  PackCursor cursor(packs);
  const Batch batch = EmptyBatch(std::make_shared<Schema>(schema));
  cursor.Read(std::array<uint64_t, 1>{0}, batch.columns);
  source->bytes_read = 0;
  cursor.Read(std::array<uint64_t, 1>{5000}, batch.columns);
  EXPECT_GT(source->size(), 500'000U);
  EXPECT_LT(source->bytes_read, 2500U + 16'500U);
}

TEST(Pack, EveryFlippedBitAndEveryCutIsAnError) {
  const std::string pack = Pack(SmallGroups());
  EXPECT_EQ(PackFile(SourceOf(pack, true)).footer.metadata.at("key"), "value");
  for (size_t bit = 0; bit < 8 * pack.size(); ++bit) {
    std::string damaged = pack;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    ASSERT_CONTAINS(MessageOf([&] { Read(SourceOf(damaged, bit % 2 == 0)); }), "pack: byte ")
        << bit;
  }
  for (size_t size = 0; size < pack.size(); ++size) {
    ASSERT_CONTAINS(MessageOf([&] { Read(SourceOf(pack.substr(0, size), true)); }), "cut short")
        << size;
  }
}

// Checksums stop accidents. A pack that was made wrong has right ones.
TEST(Pack, WrongContentUnderRightChecksumsNeverTouchesOtherMemory) {
  const std::string pack = Pack(SmallGroups());
  int refused = 0;
  for (size_t start = 0; start < pack.size(); ++start) {
    for (size_t end = start + 1; end + kSealSize <= pack.size(); ++end) {
      const auto crc = [&](const std::string& bytes) {
        return Crc32c(AsBytes(bytes).subspan(start, end - start), 1);
      };
      if (crc(pack) != Load<uint32_t>(AsBytes(pack).data() + end)) continue;
      for (size_t trial = 0; trial < 4 * (end - start); ++trial) {
        std::string forged = pack;
        char& byte = forged[start + trial / 4];
        byte = static_cast<char>(std::array{byte + 1, byte - 1, byte ^ 0x40, 0xff}[trial % 4]);
        Store(crc(forged), reinterpret_cast<std::byte*>(&forged[end]));
        refused +=
            MessageOf([&] { Read(SourceOf(forged, trial % 3 == 0)); }).starts_with("pack") ? 1 : 0;
      }
    }
  }
  EXPECT_GT(refused, 300);
}

TEST(PackWriter, DiskFullAtAnyByteLeavesNoReadablePack) {
  const std::vector<Batch> groups = SmallGroups();
  for (size_t room = 0, size = Pack(groups).size(); room < size; ++room) {
    FullDiskSink sink(room);
    ASSERT_THROW(Write(groups, sink), IoError);
    ASSERT_THROW(PackFile{SourceOf(sink.written, true)}, DataError);
  }
}

}  // namespace
}  // namespace headrace
