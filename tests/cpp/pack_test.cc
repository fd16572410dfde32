#include <numeric>

#include "base/crc.h"
#include "base/fingerprint.h"
#include "column/builder.h"
#include "column/types.h"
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
  mutable std::vector<Range> reads;

 private:
  void Fetch(uint64_t offset, std::span<std::byte> out) const override {
    std::ranges::copy(AsBytes(bytes_).subspan(offset, out.size()), out.begin());
    bytes_read += out.size();
    reads.push_back({offset, offset + out.size()});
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

// Rows of 200 ids, in each column. A share of them, which `rare_in_8` gives for each row, come from
// a large vocabulary.
Batch Tokens(size_t columns, size_t rows, const std::function<unsigned(size_t)>& rare_in_8) {
  Schema schema;
  for (size_t i = 0; i < columns; ++i)
    schema.push_back({std::to_string(i), {DType::kUInt16, {kRagged}}});
  Batch batch = EmptyBatch(std::make_shared<Schema>(schema));
  batch.num_rows = rows;
  std::mt19937_64 random(9);
  for (const auto& column : batch.columns) {
    for (; column->rows < rows; ++column->rows) {
      for (int i = 0; i < 200; ++i) {
        const uint64_t rank = random() % 8 < rare_in_8(column->rows) ? random() : random() % 64;
        column->values.AppendValue(static_cast<uint16_t>(rank * 40'503));
      }
      column->offsets[0].AppendValue<uint64_t>(200 * (column->rows + 1));
    }
  }
  return batch;
}

unsigned AQuarter(size_t /*row*/) { return 2; }

// Lists of those lengths, which no encoding shrinks.
Batch Noise(DType dtype, const std::vector<size_t>& lengths) {
  Batch batch = EmptyBatch(std::make_shared<Schema>(Schema{{"noise", {dtype, {kRagged}}}}));
  Column& column = *batch.columns[0];
  std::mt19937_64 random(10);
  for (const size_t length : lengths) {
    for (size_t i = 0; i < length * SizeOf(dtype); ++i)
      column.values.AppendValue(static_cast<uint8_t>(random()));
    column.offsets[0].AppendValue<uint64_t>(column.values.size() / SizeOf(dtype));
  }
  batch.num_rows = column.rows = lengths.size();
  return batch;
}

ArrayHeader FirstArrayOf(const std::string& pack) {
  const auto source = SourceOf(pack, true);
  return RowGroup(*source, kPackHeaderSize).columns()[0].array.value().header();
}

// Changes each byte of `changed` in four ways, and seals its block anew. Counts the refusals.
int Forge(const std::string& pack, Range block, Range changed, uint32_t seed = 1) {
  int refused = 0;
  for (size_t trial = 0; trial < 4 * changed.size(); ++trial) {
    std::string forged = pack;
    char& byte = forged[changed.begin + trial / 4];
    byte = static_cast<char>(std::array{byte + 1, byte - 1, byte ^ 0x40, 0xff}[trial % 4]);
    Store(Crc32c(AsBytes(forged).subspan(block.begin, block.size()), seed),
          reinterpret_cast<std::byte*>(&forged[block.end]));
    refused +=
        MessageOf([&] { Read(SourceOf(forged, trial % 3 == 0)); }).starts_with("pack") ? 1 : 0;
  }
  return refused;
}

// The same for every byte of each block within `part` that is the first of its kind.
int ForgeBlocks(const std::string& pack, Range part) {
  std::vector<uint32_t> seeds = {1};
  const PackFile file(SourceOf(pack, true));
  for (const PackFooter::Group& group : file.footer.groups) seeds.push_back(group.salt + 1);
  int refused = 0;
  for (const uint32_t seed : seeds) {
    for (size_t start = part.begin; start < part.end; ++start) {
      for (size_t end = start + 1; end + kChecksumSize <= part.end; ++end) {
        if (Crc32c(AsBytes(pack).subspan(start, end - start), seed) ==
            Load<uint32_t>(AsBytes(pack).data() + end))
          refused += Forge(pack, {start, end}, {start, end}, seed);
      }
    }
  }
  return refused;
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
  EXPECT_GT(ForgeBlocks(pack, {0, pack.size()}), 300);
}

TEST(Pack, WrongStartsOfSharedListsNeverTouchOtherMemory) {
  std::mt19937_64 random(11);
  const Batch batch = RepeatingBatch(6, random);
  const std::string pack = Pack({batch});
  const auto source = SourceOf(pack, true);
  const RowGroup group(*source, kPackHeaderSize);
  for (const StoredColumn& column : group.columns()) EXPECT_EQ(column.sharing, Sharing::kLists);
  EXPECT_EQ(Read(source), Lines(batch));
  EXPECT_GT(ForgeBlocks(pack, group.footer_entry().place()), 100);
}

TEST(Pack, APageOrChunkOfAnotherFileFailsItsChecksum) {
  const auto pack_of = [](uint8_t first) {
    const Batch batch = Noise(DType::kUInt8, {5, 9, 2});
    batch.columns[0]->values.As<uint8_t>()[0] = first;
    return Pack({batch}, Codec::kNone);
  };
  const std::string own = pack_of(1);
  const std::string other = pack_of(2);
  const auto source = SourceOf(own, true);
  const RowGroup group(*source, kPackHeaderSize);
  const Range page = group.PlaceOfPage(0);
  const auto read_with = [&](Range part) {
    const std::string mixed =
        std::string(own).replace(part.begin, part.size(), other, part.begin, part.size());
    return MessageOf([&] { Read(SourceOf(mixed, false)); });
  };
  EXPECT_CONTAINS(read_with(page), "page");
  EXPECT_CONTAINS(read_with({page.end, group.footer_entry().place().end}), "chunk");
  EXPECT_CONTAINS(read_with(group.footer_entry().place()), "another file's");
}

// One column that calls for some form of a page field.
struct FieldCase {
  std::string name;
  Tail tail;
  double most_bits;  // a row, in the whole file
  std::function<uint64_t(uint64_t row, uint64_t noise)> number;
  DType dtype = DType::kInt64;
};

std::vector<FieldCase> FieldCases() {
  using enum Tail;
  using U = uint64_t;
  return {
      {"three bits", kNothing, 3.5, [](U, U noise) { return noise % 8; }},
      {"slope", kNothing, 4, [](U row, U noise) { return 1'000'003 * row + noise % 4; }},
      {"sparse", kExceptions, 2, [](U, U noise) { return noise % 100 == 0 ? Mix(noise) : 0; }},
      {"outliers", kExceptions, 12,
       [](U, U noise) { return noise % 99 == 0 ? noise : noise >> 54; }},
      {"every code", kNothing, 65, [](U row, U noise) { return row % 999 == 0 ? ~U{0} : noise; }},
      {"runs", kList, 3, [](U row, U) { return Mix(row / 50); }},
      {"many entries", kNothing, 26, [](U, U noise) { return Mix(noise % 3000); }},
      {"decimals and others", kRawExceptions, 22,
       [](U, U noise) {
         return noise % 50 == 0 ? noise : std::bit_cast<U>(static_cast<double>(noise >> 46) / 100);
       },
       DType::kFloat64},
  };
}

Batch BatchOf(std::span<const FieldCase> cases, uint64_t rows) {
  Schema schema;
  for (const FieldCase& each : cases) schema.push_back({each.name, {each.dtype}});
  Batch batch = EmptyBatch(std::make_shared<Schema>(schema));
  batch.num_rows = rows;
  std::mt19937_64 random(11);
  for (size_t i = 0; i < cases.size(); ++i) {
    for (Column& column = *batch.columns[i]; column.rows < rows; ++column.rows)
      column.values.AppendValue(cases[i].number(column.rows, random()));
  }
  return batch;
}

// Reads all rows in order and then some at random, and compares their bits with those of `batch`.
void ExpectRows(const std::string& pack, const Batch& batch) {
  std::vector<uint64_t> rows(batch.num_rows);
  std::iota(rows.begin(), rows.end(), 0);
  std::mt19937_64 random(12);
  for (int i = 0; i < 500; ++i) rows.push_back(random() % batch.num_rows);
  for (const bool mapped : {true, false}) {
    const PackSet packs({PackFile(SourceOf(pack, mapped))}, *batch.schema);
    const Batch read = EmptyBatch(batch.schema);
    PackCursor(packs).Read(rows, read.columns);
    for (size_t i = 0; i < batch.columns.size(); ++i) {
      Buffer expected;
      for (const uint64_t row : rows)
        expected.AppendValue(batch.columns[i]->values.As<uint64_t>()[row]);
      EXPECT_TRUE(AsText(read.columns[i]->values.bytes()) == AsText(expected.bytes()))
          << (*batch.schema)[i].name;
    }
  }
}

TEST(PageField, EachFormIsChosenWhereItPaysAndKeepsEveryBit) {
  constexpr uint64_t kRows = 20'001;
  for (const FieldCase& each : FieldCases()) {
    const Batch batch = BatchOf({&each, 1}, kRows);
    const std::string pack = Pack({batch});
    const auto source = SourceOf(pack, true);
    EXPECT_EQ(RowGroup(*source, kPackHeaderSize).columns()[0].values.tail, each.tail) << each.name;
    EXPECT_LT(8 * static_cast<double>(pack.size()) / kRows, each.most_bits) << each.name;
    ExpectRows(pack, batch);
  }
}

TEST(PageField, AllFormsShareAPageUnderEveryCodecAndRowCount) {
  for (const uint64_t rows : {31, 32, 255, 256, 257, 1500}) {
    const Batch batch = BatchOf(FieldCases(), rows);
    for (const Codec codec : {Codec::kAuto, Codec::kZstd, Codec::kCascaded, Codec::kNone})
      ExpectRows(Pack({batch}, codec), batch);
  }
}

TEST(PageField, ForgedTailsNeverTouchOtherMemory) {
  const std::vector<FieldCase> cases = {FieldCases()[2], FieldCases()[5]};
  for (const FieldCase& each : cases) {
    const std::string pack = Pack({BatchOf({&each, 1}, 300)});
    const auto source = SourceOf(pack, true);
    const RowGroup group(*source, kPackHeaderSize);
    ASSERT_TRUE(group.layout().has_tails());
    EXPECT_GT(ForgeBlocks(pack, group.footer_entry().place()), 100);
  }
}

TEST(AlignedArray, EachChunkLiesInOneDiskPageWhateverCameBefore) {
  const Batch tokens = Tokens(2, 500, AQuarter);
  const auto source =
      std::make_shared<UnmappedSource>(Pack({Tokens(2, 3, AQuarter), tokens, tokens}));
  const PackSet packs({PackFile(source)}, *tokens.schema);
  PackCursor cursor(packs);
  const Batch batch = EmptyBatch(tokens.schema);
  cursor.Read(std::array<uint64_t, 2>{3, 503}, batch.columns);
  source->reads.clear();
  for (uint64_t row = 100; row < 400; ++row) cursor.Read(std::array{row, row + 500}, batch.columns);
  uint64_t others = 0;
  uint64_t disk_pages = 0;
  for (const Range read : source->reads) {
    const bool is_whole = read.begin % kDiskPage == 0 && read.end % kDiskPage == 0;
    disk_pages += is_whole ? read.size() / kDiskPage : 0;
    others += is_whole ? 0 : 1;
  }
  EXPECT_EQ(others, 600U);  // the rows' own pages
  EXPECT_LT(disk_pages, 1200 * 1.1);
}

TEST(AlignedArray, AnyRowIsFoundThoughChunksDifferMuchInLength) {
  const Batch tokens = Tokens(1, 3000, [](size_t row) { return row < 1500 ? 1 : 4; });
  const std::string pack = Pack({tokens});
  const auto source = SourceOf(pack, true);
  ASSERT_TRUE(FirstArrayOf(pack).is_aligned());
  const PackSet packs({PackFile(source)}, *tokens.schema);
  PackCursor cursor(packs);
  for (uint64_t row = 0; row < tokens.num_rows; ++row) {
    const Batch batch = EmptyBatch(tokens.schema);
    cursor.Read({&row, 1}, batch.columns);
    ASSERT_EQ(AsText(batch.columns[0]->values.bytes()),
              AsText(tokens.columns[0]->values.bytes()).substr(400 * row, 400));
  }
}

TEST(AlignedArray, IsNotUsedWhereRunsWouldLeaveItsPagesHalfEmpty) {
  const Batch tokens = Tokens(1, 2000, AQuarter);
  std::ranges::fill(tokens.columns[0]->values.As<uint16_t>().subspan(100'000, 100'000), 0);
  const std::string pack = Pack({tokens});
  const auto source = SourceOf(pack, true);
  EXPECT_TRUE(PackFile(source).footer.columns[0].encodings.contains("split"));
  EXPECT_FALSE(FirstArrayOf(pack).is_aligned());
  EXPECT_EQ(Read(source), Lines(tokens));
}

TEST(AlignedArray, RawValuesComeBackWhereverRowsAndTheArrayEnd) {
  for (const DType dtype : {DType::kUInt8, DType::kInt16, DType::kInt64}) {
    const size_t size = SizeOf(dtype);
    const size_t in_each = RawCapacity(kDiskPage, size);
    const auto pack_of = [](const Batch& batch) { return Pack({batch}, Codec::kNone); };
    std::vector<size_t> lengths = {1, 0, in_each, 40 * in_each, in_each - 1, 7};
    const ArrayHeader header = FirstArrayOf(pack_of(Noise(dtype, lengths)));
    ASSERT_TRUE(header.is_aligned() && !header.has_ends());
    // The last chunk is then one short of full, full, and of one value.
    lengths.back() +=
        in_each - (header.values - RawCapacity(header.chunk_values, size)) % in_each - 1;
    for (int round = 0; round < 3; ++round, ++lengths.back()) {
      const Batch batch = Noise(dtype, lengths);
      const std::string pack = pack_of(batch);
      const std::span<const uint64_t> ends = batch.columns[0]->offsets[0].As<uint64_t>();
      for (const bool mapped : {true, false}) {
        const PackSet packs({PackFile(SourceOf(pack, mapped))}, *batch.schema);
        const Batch read = EmptyBatch(batch.schema);
        const std::array<uint64_t, 9> rows = {5, 3, 3, 3, 4, 1, 0, 3, 2};
        PackCursor(packs).Read(rows, read.columns);
        std::string expected;
        for (const uint64_t row : rows)
          expected += AsText(batch.columns[0]->values.bytes())
                          .substr(ends[row] * size, lengths[row] * size);
        ASSERT_TRUE(AsText(read.columns[0]->values.bytes()) == expected) << size << " " << round;
      }
    }
  }
}

TEST(AlignedArray, ARawRowIsOneReadOfWholePages) {
  const Batch images = Noise(DType::kUInt8, {30'000, 100'000, 30'000});
  const auto source = std::make_shared<UnmappedSource>(Pack({images}, Codec::kNone));
  const PackSet packs({PackFile(source)}, *images.schema);
  PackCursor cursor(packs);
  const Batch batch = EmptyBatch(images.schema);
  cursor.Read(std::array<uint64_t, 1>{0}, batch.columns);
  source->reads.clear();
  cursor.Read(std::array<uint64_t, 1>{1}, batch.columns);
  ASSERT_EQ(source->reads.size(), 2U);  // the first is the row's page
  EXPECT_EQ(source->reads[1].begin % kDiskPage, 0U);
  EXPECT_EQ(source->reads[1].size(), 25 * kDiskPage);
}

TEST(AlignedArray, DamageIsAnErrorAndForgeryNeverTouchesOtherMemory) {
  for (const bool is_raw : {false, true}) {
    const std::string pack = is_raw ? Pack({Noise(DType::kInt64, {4000, 100})}, Codec::kNone)
                                    : Pack({Tokens(1, 100, AQuarter)});
    ASSERT_TRUE(FirstArrayOf(pack).is_aligned());
    ASSERT_NE(FirstArrayOf(pack).has_ends(), is_raw);
    const uint64_t end = PackFile(SourceOf(pack, true)).footer.groups[0].place().end;
    // The padding of the descriptor and of the chunks ends where pages do.
    for (size_t at = 0; at < end; ++at) {
      if (at % 61 != 0 && (at + 16) % kDiskPage > 24 && at + 64 < end) continue;
      std::string damaged = pack;
      damaged[at] = static_cast<char>(damaged[at] ^ 1 << at % 8);
      ASSERT_CONTAINS(MessageOf([&] { Read(SourceOf(damaged, at % 2 == 0)); }), "pack: byte ")
          << at;
    }
    const uint64_t descriptor = kPackHeaderSize + kGroupHeaderSize;
    EXPECT_GT(Forge(pack, {descriptor, kDiskPage - kChecksumSize}, {descriptor, descriptor + 80}),
              200);
    if (is_raw) continue;
    EXPECT_GT(ForgeBlocks(pack, {end - 64, end}), 20);
  }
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
