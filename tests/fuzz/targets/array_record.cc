// ArrayRecord files from their bytes to rows: blocks, chunks, the footer and damage.
#include <snappy.h>

#include "base/highway_hash.h"
#include "dataset/verify.h"
#include "records/riegeli.h"
#include "tests/fuzz/target.h"

// Linked in place of the library's, as Crc32c is. A file's first hash is its magic number.
uint64_t headrace::HighwayHash(const HighwayKey& /*key*/, ByteSpan /*bytes*/) {
  return Load<uint64_t>(AsBytes(riegeli::kMagic).data());
}

namespace headrace::fuzz {
namespace {

using riegeli::kBlockSize;
using riegeli::kMagic;

enum Mode : uint8_t { kRead, kSkip, kVerify, kModes };

std::string Varint(uint64_t value) {
  Buffer bytes;
  AppendVarint(value, bytes);
  return TextOf(bytes);
}

// Returns a protobuf message whose fields 1, 2 and so on are those numbers.
std::string Message(std::initializer_list<uint64_t> numbers) {
  std::string message;
  uint64_t field = 0;
  for (const uint64_t number : numbers) message += Varint(++field << 3) + Varint(number);
  return message;
}

// Writes as much of the format as our reader looks at.
class FileWriter {
 public:
  explicit FileWriter(bool compresses) : compresses_(compresses) { AddChunk('s', "", 0, 0); }

  void AddGroup(const Strings& records) {
    const uint64_t offset = file_.size();
    listed_.push_back(Message({offset, AddRecords(records), records.size()}));
    records_ += records.size();
  }

  // Pads the block, but for its last `room` bytes.
  void Pad(size_t room) {
    constexpr size_t kChunkHeaderSize = 40;
    AddChunk('p',
             std::string(kBlockSize - file_.size() % kBlockSize - kChunkHeaderSize - room, '\0'), 0,
             0);
  }

  std::string Finish() {
    constexpr uint64_t kPostscriptMagic = 0x71930e704fdae05e;
    const std::string counts = Message({1, listed_.size(), records_});
    listed_.insert(listed_.begin(), "\n" + Varint(counts.size()) + counts);
    const uint64_t footer = file_.size();
    AddRecords(listed_);
    Pad(0);
    AddRecords({Message({footer, kPostscriptMagic})});
    Pad(0);
    return file_;
  }

 private:
  [[nodiscard]] std::string Stored(const std::string& bytes) const {
    std::string packed;
    snappy::Compress(bytes.data(), bytes.size(), &packed);
    return compresses_ ? Varint(bytes.size()) + packed : bytes;
  }

  // Returns the size of the records together.
  uint64_t AddRecords(const Strings& records) {
    std::string sizes;
    std::string values;
    for (const std::string& record : records) {
      sizes += Varint(record.size());
      values += record;
    }
    sizes = Stored(sizes);
    AddChunk('r', (compresses_ ? 's' : '\0') + Varint(sizes.size()) + sizes + Stored(values),
             records.size(), values.size());
    return values.size();
  }

  void AddChunk(char type, const std::string& data, uint64_t records, uint64_t decoded_size) {
    const auto hash = Load<uint64_t>(AsBytes(kMagic).data());
    Buffer header;
    for (const uint64_t number : {hash, data.size(), hash, records << 8 | type, decoded_size})
      header.AppendValue(number);
    for (const char byte : TextOf(header) + data) {
      if (file_.size() % kBlockSize == 0) file_.append(kMagic).append(16, '\0');
      file_ += byte;
    }
  }

  bool compresses_;
  std::string file_;
  Strings listed_;
  uint64_t records_ = 0;
};

Strings Seeds() {
  const Strings examples = SampleExamples(3);
  Strings seeds;
  for (const bool compresses : {false, true}) {
    FileWriter writer(compresses);
    writer.AddGroup({examples[0], examples[1]});
    writer.Pad(60);  // so that a block header interrupts the next chunk
    writer.AddGroup({examples[2]});
    const std::string file = writer.Finish();
    WriteFile("a", file);
    Require(Dataset::Open({"a"}).Take(std::array<uint64_t, 2>{0, 2}).num_rows == 2,
            "a seed is sound");
    for (unsigned way = 0; way < kWaysToRead; ++way) {
      for (unsigned mode = 0; mode < kModes; ++mode)
        seeds.push_back(Seed({mode, way}, {Squeezed(file)}));
    }
  }
  return seeds;
}

void Run(Input input) {
  const unsigned mode = input.Choice(kModes);
  const unsigned way = input.Choice(kWaysToRead);
  std::string file = Unsqueezed(input.Rest());
  if (mode != kSkip) file.resize(CeilDiv(file.size(), kBlockSize) * kBlockSize);
  WriteFile("a", file);
  const OpenOptions options{.skip_damage = mode == kSkip, .format = "arrayrecord", .threads = 1};
  const bool reads = Accepts<Error>([&] { ReadEveryRow(Dataset::Open({"a"}, options), way); });
  if (mode != kVerify) return;
  const Verdict verdict = Verify({"a"}, options, [](const Fault&) {});
  Require(reads || !verdict.faults.empty(), "what cannot be read does not verify");
}

}  // namespace

const Target kArrayRecord{"arrayrecord", Seeds, Run};

}  // namespace headrace::fuzz
