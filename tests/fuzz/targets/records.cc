// Record files from their bytes to rows: framing, compressed streams, damage and indexes.
#include "dataset/side_indexes.h"
#include "io/paths.h"
#include "io/source.h"
#include "payload/image_record.h"
#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

std::string Framed(const Strings& payloads, const RecordWriterOptions& options) {
  MemorySink sink;
  RecordWriter writer(sink, options);
  for (const std::string& payload : payloads) writer.WriteRecord(AsBytes(payload));
  writer.Close();
  return TextOf(sink.buffer);
}

// Hadoop puts the size of the records before TensorFlow's block.
std::string HadoopSnappy(const Strings& payloads) {
  Buffer size;
  size.AppendValue(__builtin_bswap32(static_cast<uint32_t>(Framed(payloads, {}).size())));
  return TextOf(size) + Framed(payloads, {.compression = {"snappy"}});
}

std::string Image(const std::vector<float>& labels, uint64_t id, std::string_view image) {
  Buffer payload;
  const Numbers numbers{DType::kFloat32, std::as_bytes(std::span(labels)).data(), labels.size()};
  ImageRecord{numbers, labels.size() > 1, id, 0, AsBytes(image)}.AppendTo(payload);
  return TextOf(payload);
}

// An InsightFace set: a header, two images and an identity.
Strings Faces() {
  return {Image({3, 4}, 0, ""), Image({0}, 1, "one"), Image({0}, 2, "two"), Image({1, 3}, 3, "")};
}

// Skipping reports damage unless the file also reads without it.
void CompareSkipping(const std::string& path, const std::string& format, unsigned way) {
  OpenOptions options{.format = format, .payload = "raw", .threads = 1};
  std::optional<std::string> whole;
  const bool is_whole = Accepts([&] { whole = FirstRows(Dataset::Open({path}, options)); });
  options.skip_damage = true;
  const Dataset kept = Dataset::Open({path}, options);
  try {
    std::ignore = kept.size();
  } catch (const DataError& error) {
    Require(!is_whole && error.problem().find("would expand") != std::string::npos,
            "skipping refuses only what expands too far");
    return;
  }
  Require(kept.damage().empty() == is_whole, "damage is reported exactly if there is some");
  Require(!is_whole || FirstRows(kept) == whole, "skipping loses nothing of a whole file");
  ReadEveryRow(kept, way);
}

void ReadRecordFile(const std::string& path, const std::string& format, unsigned mode,
                    unsigned way) {
  if (mode == 0) return CompareSkipping(path, format, way);
  if (mode == 3) return VerifyAndRepair(path, {.format = format, .payload = "raw", .threads = 1});
  Accepts<Error>([&] {
    // A schema spares the index, so this reads the file as it comes.
    const Schema schema = {{"id", {DType::kInt64, {}, true}}};
    if (mode == 1) Lines(Dataset::Open({path}, {.schema = schema, .threads = 1}));
    ReadEveryRow(Dataset::Open({path}, {.skip_damage = mode == 2, .threads = 1}), way);
  });
}

constexpr unsigned kModes = 4;

Strings TfRecordSeeds() {
  const Strings examples = SampleExamples(3);
  const Strings nested = {"", Framed({"in", "side"}, {}), "8 bytes."};
  Strings seeds;
  for (const Strings& payloads : {examples, nested}) {
    Strings files = {HadoopSnappy(payloads)};
    for (const char* name : {"none", "gzip", "zlib", "snappy"})
      files.push_back(Framed(payloads, {.compression = {name}}));
    // At level 0 the records lie plain within the stream.
    std::string& members = files.emplace_back();
    for (const Strings& member : {payloads, Strings(), payloads})
      members += Framed(member, {.compression = {"gzip", 0}});
    for (const std::string& file : files) {
      for (unsigned mode = 0; mode < kModes; ++mode)
        seeds.push_back(Seed({mode, static_cast<unsigned>(seeds.size())}, {file}));
    }
  }
  // Only verifying reads DALI's index.
  seeds.push_back(Seed({kModes - 1, 0}, {Framed({"one", "two"}, {}), "0 19\n19 19\n"}));
  return seeds;
}

void RunTfRecord(Input input) {
  const unsigned mode = input.Choice(kModes);
  const unsigned way = input.Choice(kWaysToRead);
  WriteFile("a", input.Part());
  WriteOrRemove("a.idx", input.Part());
  ReadRecordFile("a", "tfrecord", mode, way);
}

Strings RecordIoSeeds() {
  const Strings with_magic = {"", "abcd\x0a\x23\xd7\xce-", "\x0a\x23\xd7\xce"};
  const Strings images = {Image({1, 2}, 7, "jpeg"), Image({0.5}, 8, "png")};
  Strings seeds;
  for (const Strings& payloads : {SampleExamples(3), with_magic, images, Faces()}) {
    WriteFile("seed.rec", Framed(payloads, {.format = "recordio"}));
    WriteOrRemove("seed.idx", "");
    WriteSideIndexes({"seed.rec"}, IndexKind::kMxnet);
    for (unsigned mode = 0; mode <= kModes; ++mode) {
      const auto way = static_cast<unsigned>(seeds.size());
      seeds.push_back(Seed({mode, way}, {ReadFile("seed.rec")}));
      seeds.push_back(Seed({mode, way}, {ReadFile("seed.rec"), ReadFile("seed.idx")}));
    }
  }
  return seeds;
}

void AddRecords(RecordIOChunkReader reader, Strings& records) {
  for (ByteSpan record; reader.NextRecord(&record);) records.emplace_back(AsText(record));
}

// As dmlc's two readers cut it.
void CompareParts(std::string_view file, unsigned parts) {
  const std::vector<std::byte> exact = Exact(file);
  Strings whole;
  const bool is_whole = Accepts([&] { AddRecords(RecordIOChunkReader(exact), whole); });
  Strings of_chunk;
  Strings of_file;
  const bool splits = Accepts([&] {
    for (unsigned part = 0; part < parts; ++part) {
      AddRecords(RecordIOChunkReader(exact, part, parts), of_chunk);
      RecordIOSplit split({"a.rec"}, part, parts);
      for (ByteSpan chunk; split.NextChunk(&chunk);)
        AddRecords(RecordIOChunkReader(chunk), of_file);
    }
  });
  // Parts are found by the magic word, which a writer of another kind may leave in a payload.
  if (!is_whole || Framed(whole, {.format = "recordio"}) != file) return;
  Require(splits && of_chunk == whole && of_file == whole, "parts have each record once");
}

void RunRecordIo(Input input) {
  const unsigned mode = input.Choice(kModes + 1);
  const unsigned way = input.Choice(kWaysToRead);
  const std::string_view file = input.Part();
  WriteFile("a.rec", file);
  WriteOrRemove("a.idx", input.Part());
  if (mode == kModes) return CompareParts(file, way + 1);
  ReadRecordFile("a.rec", "recordio", mode, way);
}

constexpr std::array kIndexedFiles = {"plain", "gzip", "snappy", "faces.rec"};

Strings IndexSeeds() {
  WriteFile("plain", Framed(SampleExamples(5), {}));
  for (const char* name : {"gzip", "snappy"})
    WriteFile(name, Framed(SampleExamples(5), {.compression = {name}}));
  WriteFile("faces.rec", Framed(Faces(), {.format = "recordio"}));
  Strings seeds;
  for (unsigned file = 0; file < kIndexedFiles.size(); ++file) {
    WriteSideIndexes({kIndexedFiles[file]}, IndexKind::kSidecar);
    for (unsigned way = 0; way < kWaysToRead; ++way)
      seeds.push_back(Seed({file, way}, {ReadFile(SidecarPath(kIndexedFiles[file]))}));
  }
  return seeds;
}

// An index that lies under right checksums can list any of the records, so no two ways of reading
// need agree.
void RunIndex(Input input) {
  const std::string path = kIndexedFiles[input.Choice(kIndexedFiles.size())];
  const unsigned way = input.Choice(kWaysToRead);
  WriteFile(SidecarPath(path), input.Rest());
  Accepts<Error>([&] {
    const Dataset dataset = Dataset::Open({path}, {.threads = 1});
    if (way == 0) std::ignore = dataset.Describe();
    if (way == 1) FirstRows(dataset.Slice(dataset.size() - 1, 2, -1));
    if (way == 2) {
      for (const Dataset& piece : dataset.Splits(2)) FirstRows(piece);
    }
    if (FirstRows(dataset) && way == 3 && dataset.size() < 100) Lines(dataset);
  });
}

}  // namespace

const Target kTfRecord{"tfrecord", TfRecordSeeds, RunTfRecord};
const Target kRecordIo{"recordio", RecordIoSeeds, RunRecordIo};
const Target kIndex{"index", IndexSeeds, RunIndex};

}  // namespace headrace::fuzz
