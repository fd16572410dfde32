#include "records/salvage.h"

#include "column/builder.h"
#include "pack/reader.h"
#include "pack/salvage.h"
#include "pack/writer.h"
#include "records/recordio.h"
#include "records/tfrecord.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

using Strings = std::vector<std::string>;

std::shared_ptr<const Source> InMemory(std::string_view bytes) {
  Buffer copy;
  copy.Append(AsBytes(bytes));
  return std::make_shared<MemorySource>("a", std::move(copy));
}

// Some items, and where each lies in the file that they make.
struct File {
  File() = default;
  File(const Framing& framing, Strings payloads) : items(std::move(payloads)) {
    MemorySink sink;
    for (const std::string& payload : items) {
      const uint64_t begin = sink.buffer.size();
      places.push_back({begin, begin + framing.write(AsBytes(payload), sink)});
    }
    bytes = AsText(sink.buffer.bytes());
  }

  [[nodiscard]] Strings Outside(Range harmed) const {
    Strings intact;
    for (size_t i = 0; i < items.size(); ++i) {
      if (places[i].end <= harmed.begin || places[i].begin >= harmed.end)
        intact.push_back(items[i]);
    }
    return intact;
  }

  [[nodiscard]] std::string Flipped(size_t bit) const {
    std::string flipped = bytes;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    return flipped;
  }

  Strings items;
  std::vector<Range> places;
  std::string bytes;
};

// Also checks that each byte is either kept or reported.
Strings Salvage(const Framing& framing, std::string_view bytes) {
  const std::string name = "a";
  RecordSalvager salvager(name, framing,
                          std::make_unique<SourceStream>(InMemory(bytes), Range{0, bytes.size()}));
  RecordBlock block;
  std::vector<Damage> damage;
  EXPECT_FALSE(salvager.Fill({}, block, damage));
  uint64_t accounted = block.bytes.size();
  for (const Damage& each : damage) accounted += each.size;
  EXPECT_EQ(accounted, bytes.size());
  block.Unwrap(framing);
  Strings payloads;
  for (const ByteSpan payload : block.payloads) payloads.emplace_back(AsText(payload));
  return payloads;
}

// With no zeros, so that zeroing a byte always changes it.
Strings RandomPayloads(size_t count, size_t longest, uint64_t seed = 0) {
  std::mt19937_64 random(seed);
  Strings payloads(count);
  for (std::string& payload : payloads) {
    payload.resize(random() % (longest + 1));
    for (char& c : payload) c = static_cast<char>(1 + random() % 255);
  }
  return payloads;
}

Strings Joined(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Plain payloads, some that are TFRecord files or wrap one, and some that look like headers.
File TrickyTfRecords() {
  const std::string inner = File(tfrecord::kFraming, {"false", "", "rows"}).bytes;
  const auto length = [](uint64_t value) {
    return std::string(reinterpret_cast<char*>(&value), 8);
  };
  return {tfrecord::kFraming,
          {"first", inner, "", length(5), "<" + inner + ">", length(1000), "last but one", inner}};
}

TEST(TfRecordSalvage, AnyFlippedBitCostsOnlyItsOwnRecord) {
  const File file = TrickyTfRecords();
  for (size_t bit = 0; bit < 8 * file.bytes.size(); ++bit)
    ASSERT_EQ(Salvage(tfrecord::kFraming, file.Flipped(bit)), file.Outside({bit / 8, bit / 8 + 1}))
        << bit;
}

TEST(TfRecordSalvage, ACutAtAnyByteKeepsAllBeforeIt) {
  const File file = TrickyTfRecords();
  for (size_t size = 0; size < file.bytes.size(); ++size)
    ASSERT_EQ(Salvage(tfrecord::kFraming, file.bytes.substr(0, size)), file.Outside({size, ~0UL}))
        << size;
}

TEST(TfRecordSalvage, AZeroedStretchCostsOnlyTheRecordsThatItTouches) {
  Strings numbers;  // each, with its CRC, looks like a header
  for (uint64_t i = 9; i < 60; ++i) numbers.emplace_back(reinterpret_cast<const char*>(&i), 8);
  for (const Strings& payloads : {RandomPayloads(30, 60), numbers}) {
    const File file(tfrecord::kFraming, payloads);
    for (size_t at = 0; at + 64 <= file.bytes.size(); ++at) {
      Range harmed{file.bytes.find_first_not_of('\0', at),
                   file.bytes.find_last_not_of('\0', at + 63) + 1};
      ASSERT_EQ(Salvage(tfrecord::kFraming, std::string(file.bytes).replace(at, 64, 64, '\0')),
                file.Outside(harmed))
          << at;
    }
  }
}

TEST(TfRecordSalvage, BytesLostFromAPayloadYieldNoRecordThatWasInside) {
  const File file = TrickyTfRecords();
  for (const size_t record : {1, 4}) {
    const Range place = file.places[record];
    for (size_t at = place.begin + tfrecord::kHeaderSize + 1; at + 7 < place.end; ++at)
      ASSERT_EQ(Salvage(tfrecord::kFraming, std::string(file.bytes).erase(at, 3)),
                file.Outside({at, at + 3}))
          << at;
  }
}

TEST(TfRecordSalvage, ACutFileJoinedToAnotherKeepsTheRecordsOfBoth) {
  const File cut(tfrecord::kFraming, RandomPayloads(4, 200));
  const File next(tfrecord::kFraming, RandomPayloads(20, 20, 1));
  for (size_t size = 0; size < cut.bytes.size(); ++size) {
    // Right after a header, the next file cannot be told from a payload; and its first byte may be
    // the very one that was cut.
    const auto is_after_header = [&](Range at) { return size == at.begin + tfrecord::kHeaderSize; };
    if (std::ranges::any_of(cut.places, is_after_header) || cut.bytes[size] == next.bytes[0])
      continue;
    ASSERT_EQ(Salvage(tfrecord::kFraming, cut.bytes.substr(0, size) + next.bytes),
              Joined(cut.Outside({size, ~0UL}), next.items))
        << size;
  }
}

TEST(RecordIoSalvage, AFlippedBitInAHeaderCostsOnlyItsOwnRecord) {
  // With equal sizes, a longer length can end just where a later record does.
  for (const Strings& payloads : {RandomPayloads(12, 90), Strings(6, std::string(24, 'x'))}) {
    const File file(recordio::kFraming, payloads);
    for (const Range place : file.places) {
      for (size_t bit = 0; bit < 64; ++bit) {
        if (bit == 32 || bit == 33) continue;  // the length may change within its padding
        const size_t at = place.begin + bit / 8;
        ASSERT_EQ(Salvage(recordio::kFraming, file.Flipped(8 * place.begin + bit)),
                  file.Outside({at, at + 1}))
            << place.begin << " " << bit;
      }
    }
  }
}

TEST(RecordIoSalvage, ARecordInPartsIsNeverServedInPart) {
  const std::string magic = "\x0a\x23\xd7\xce";
  const File file(recordio::kFraming, {"zero", "aaaa" + magic + "bbbb" + magic + "cccc", "last"});
  for (const size_t part : {0, 1, 2}) {
    for (const size_t bit : {61, 62, 63}) {
      const Strings kept = Salvage(recordio::kFraming, file.Flipped(8 * 12 * (1 + part) + bit));
      EXPECT_EQ(kept, (Strings{"zero", "last"})) << part << " " << bit;
    }
  }
}

TEST(RecordIoSalvage, AZeroedPageCostsOnlyTheRecordsThatItTouches) {
  Strings payloads = RandomPayloads(60, 100);
  std::erase(payloads, "");  // before zeros, it looks like a record that lost its length
  const File file(recordio::kFraming, payloads);
  for (size_t at = 0; at + 512 <= file.bytes.size(); at += 4) {
    ASSERT_EQ(Salvage(recordio::kFraming, std::string(file.bytes).replace(at, 512, 512, '\0')),
              file.Outside({at, at + 512}))
        << at;
  }
}

TEST(RecordIoSalvage, ACutFileJoinedToAnotherKeepsTheRecordsOfBoth) {
  const File cut(recordio::kFraming, RandomPayloads(4, 200));
  const File next(recordio::kFraming, RandomPayloads(20, 20, 1));
  for (size_t size = 0; size < cut.bytes.size(); ++size) {
    ASSERT_EQ(Salvage(recordio::kFraming, cut.bytes.substr(0, size)), cut.Outside({size, ~0UL}))
        << size;
    ASSERT_EQ(Salvage(recordio::kFraming, cut.bytes.substr(0, size) + next.bytes),
              Joined(cut.Outside({size, ~0UL}), next.items))
        << size;
  }
}

// Its items are its row groups, as JSON Lines.
File PackOf(const std::vector<Batch>& groups) {
  File file;
  MemorySink sink;
  PackWriter writer(sink, *groups[0].schema);
  for (const Batch& group : groups) {
    const uint64_t begin = sink.buffer.size();
    writer.Write(EncodedGroup(group, {.codec = groups.size() > 1 ? Codec::kAuto : Codec::kNone}));
    file.items.push_back(Lines(group));
    file.places.push_back({begin, sink.buffer.size()});
  }
  writer.Finish();
  file.bytes = AsText(sink.buffer.bytes());
  return file;
}

File SamplePack() {
  const TempFolder folder;
  WriteRecords(folder / "a", SampleExamples(12));
  const Dataset rows = Dataset::Open({folder / "a"});
  return PackOf({rows.Take(RowsOf({0, 4})), rows.Take(RowsOf({4, 8})), rows.Take(RowsOf({8, 12}))});
}

// Also checks that damage is reported.
Strings SalvageGroups(std::string_view bytes) {
  std::vector<Damage> damage;
  const PackFile pack = SalvagePack(InMemory(bytes), 1, damage);
  EXPECT_FALSE(damage.empty());
  const auto schema = std::make_shared<const Schema>(SchemaOf(pack.footer.columns));
  const PackSet set({pack}, *schema);
  Strings groups;
  uint64_t row = 0;
  for (const PackFooter::Group& group : pack.footer.groups) {
    Batch batch = EmptyBatch(schema);
    batch.num_rows = group.rows;
    PackCursor(set).Read(RowsOf({row, row + group.rows}), batch.columns);
    row += group.rows;
    groups.push_back(Lines(batch));
  }
  return groups;
}

TEST(PackSalvage, ADamagedByteIsReportedAndCostsAtMostItsOwnGroup) {
  const File file = SamplePack();
  for (size_t at = 0; at < file.bytes.size(); ++at)
    ASSERT_EQ(SalvageGroups(file.Flipped(8 * at + at % 8)), file.Outside({at, at + 1})) << at;
}

TEST(PackSalvage, GroupsAreFoundWithNoFooterAndAfterMissingBytes) {
  const File file = SamplePack();
  for (size_t at = 0; at < file.bytes.size(); at += 3) {
    ASSERT_EQ(SalvageGroups(file.bytes.substr(0, at)), file.Outside({at, ~0UL})) << at;
    if (at >= kPackHeaderSize && at + 40 < file.bytes.size()) {
      ASSERT_EQ(SalvageGroups(std::string(file.bytes).erase(at, 40)), file.Outside({at, at + 40}))
          << at;
    }
  }
}

TEST(PackSalvage, APackThatIsAValueOfACutGroupYieldsNoRows) {
  const TempFolder folder;
  WriteRecords(folder / "a", {SamplePack().bytes + std::string(100, '.')});
  const File outer = PackOf({Dataset::Open({folder / "a"}).Take(RowsOf({0, 1}))});
  ASSERT_NE(outer.bytes.find(kGroupMagic), outer.bytes.rfind(kGroupMagic));
  EXPECT_EQ(SalvageGroups(outer.bytes.substr(0, outer.places[0].end - 10)), Strings());
  EXPECT_EQ(SalvageGroups(outer.Flipped(8 * 30).substr(0, outer.places[0].end - 10)), Strings());
}

}  // namespace
}  // namespace headrace
