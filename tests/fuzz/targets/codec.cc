// The codec in both directions: chunks in every encoding, a pack's aligned arrays, whole buffers,
// and nvCOMP's streams.
#include <hwy/targets.h>

#include <sstream>

#include "base/crc.h"
#include "codec/array_encoder.h"
#include "codec/array_gather.h"
#include "codec/decoder.h"
#include "column/types.h"
#include "tests/cpp/values.h"
#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

enum Mode : uint8_t { kChunk, kBuffer, kNvcomp, kEncode, kArray, kModes };

constexpr uint64_t kLargestOutput = 256 << 10;

// Some of `count` values, or none.
Range PartOf(uint64_t count, unsigned from, unsigned share) {
  const uint64_t begin = count * from / 256;
  return {begin, std::min(count, begin + 1 + count * share / 256)};
}

// Requires that where the whole decodes, a part is its slice, and on another SIMD target too.
template <class Decode>
void CompareWithPart(uint64_t count, size_t value_size, Range part, Decode decode) {
  static const std::vector<int64_t> kTargets = hwy::SupportedAndGeneratedTargets();
  std::vector<std::byte> whole(count * value_size);
  std::vector<std::byte> slice(part.size() * value_size);
  hwy::SetSupportedTargetsForTest(kTargets.front());
  const bool has_whole = Accepts([&] { decode(Range{0, count}, whole); });
  hwy::SetSupportedTargetsForTest(kTargets[part.end % kTargets.size()]);
  const bool has_slice = Accepts([&] { decode(part, slice); });
  hwy::SetSupportedTargetsForTest(kTargets.front());
  Require(!has_whole || (has_slice && AsText(slice) == AsText(whole).substr(part.begin * value_size,
                                                                            slice.size())),
          "a range is a slice of the whole");
}

void DecodeChunk(Input input, unsigned from, unsigned share) {
  const size_t value_size = size_t{1} << input.Choice(4);
  size_t count = 1 + input.Choice(256);
  count += size_t{256} * input.Choice(16);
  const std::vector<std::byte> chunk = Exact(input.Part());
  const std::string_view entries = input.Rest();
  const std::vector<std::byte> dictionary =
      Exact(entries.substr(0, entries.size() / value_size * value_size));
  CompareWithPart(count, value_size, PartOf(count, from, share),
                  [&](Range wanted, std::span<std::byte> out) {
                    CodecScratch scratch;
                    ListDecoder::DecodeChunk(chunk, {value_size, count, wanted, out.data()},
                                             {dictionary, value_size, false}, scratch);
                  });
}

// With no slack after its bytes, as a mapping has none.
class ExactSource final : public Source {
 public:
  ExactSource(ByteSpan bytes, bool is_mapped)
      : Source("array", bytes.size(), is_mapped ? bytes.data() : nullptr), bytes_(bytes) {}

 private:
  void Fetch(uint64_t offset, std::span<std::byte> out) const override {
    std::ranges::copy(bytes_.subspan(offset, out.size()), out.begin());
  }

  ByteSpan bytes_;
};

// A pack that holds an aligned array is too long an input, so they are read by themselves.
void DecodeArray(Input input, unsigned from, unsigned share) {
  const size_t value_size = size_t{1} << input.Choice(4);
  const bool is_mapped = input.Choice(2) == 0;
  ByteCursor header(AsBytes(input.Part()));
  const std::vector<std::byte> body = Exact(input.Rest());
  const ExactSource source(body, is_mapped);
  Range room{0, body.size()};
  std::optional<ChunkedArray> array;
  if (!Accepts([&] { array.emplace(header, value_size, source, room); })) return;
  if (array->size() * value_size > kLargestOutput) return;
  CompareWithPart(array->size(), value_size, PartOf(array->size(), from, share),
                  [&](Range wanted, std::span<std::byte> out) {
                    CodecScratch scratch;
                    ArrayGather gather;
                    Buffer values;
                    gather.Add(*array, wanted);
                    gather.Finish(scratch, values);
                    Require(values.size() == out.size(), "a range has its size");
                    std::ranges::copy(values.bytes(), out.begin());
                  });
}

// That list twice, as the chunks of an aligned array. A raw one is given no dictionary.
std::string AlignedSeed(const Chunk& chunk, unsigned number) {
  const bool has_dictionary = static_cast<EncodingId>(chunk.bytes.bytes()[0]) != EncodingId::kRaw;
  const auto dtype = static_cast<DType>(3 + 2 * (BitWidth(chunk.value_size) - 1));
  const size_t size = chunk.bytes.size() + (has_dictionary ? 3 : 0) + kChecksumSize;
  Buffer header;
  Buffer body;
  ArrayHeader{2 * chunk.count, 2 * size, static_cast<uint16_t>(size), 0, has_dictionary}.AppendTo(
      header);
  if (has_dictionary)
    EncodeArray({dtype, chunk.dictionary.bytes()}, {Codec::kNone}, 1, header, body);
  for (const uint64_t place : {0, 1}) {
    const size_t start = body.size();
    body.Append(chunk.bytes.bytes());
    if (has_dictionary) body.Append(std::array<std::byte, 3>{});
    AppendChecksum(start, place, body);
  }
  const auto count = static_cast<uint32_t>(chunk.count);
  const std::array ends = {count, 2 * count};
  if (has_dictionary)
    EncodeArray({DType::kUInt32, std::as_bytes(std::span(ends))}, {Codec::kNone}, 1, header, body);
  std::string seed = Seed({kArray, 9 * number, 90, BitWidth(chunk.value_size) - 1, number % 2},
                          {TextOf(header), TextOf(body)});
  const ExactSource source(body.bytes(), true);
  ByteCursor in(header.bytes());
  Range room{0, body.size()};
  CodecScratch scratch;
  Buffer values;
  ChunkedArray(in, chunk.value_size, source, room).Read({count, 2 * chunk.count}, scratch, values);
  Require(TextOf(values) == TextOf(chunk.values), "a seed is a sound array");
  return seed;
}

void DecodeBuffer(std::string_view bytes, unsigned from, unsigned share) {
  const std::vector<std::byte> exact = Exact(bytes);
  std::istringstream stream{std::string(bytes)};
  const bool is_read = Accepts([&] { CompressedBuffer::Read(stream); });
  std::optional<CompressedBuffer> buffer;
  if (!Accepts([&] { buffer = CompressedBuffer::View(exact); })) return;
  Require(is_read && stream.peek() == EOF, "a stream gives up exactly one buffer");
  if (buffer->descriptor().original_size > kLargestOutput) return;
  CompareWithPart(buffer->size(), SizeOf(buffer->descriptor().dtype),
                  PartOf(buffer->size(), from, share), [&](Range wanted, std::span<std::byte> out) {
                    buffer->DecompressRange(wanted.begin, out, 1);
                  });
}

std::optional<std::string> DecodeStream(ByteSpan stream, StreamFormat format) {
  const BatchResult claim = DecompressedSizes({&stream, 1}, format)[0];
  if (claim.size > kLargestOutput) return std::nullopt;
  std::vector<std::byte> out(claim.size);
  const BatchResult result =
      DecompressBatch({&stream, 1}, std::array{std::span(out)}, format, 1)[0];
  if (result.status != Status::kOk) return std::nullopt;
  Require(result.size == claim.size, "a stream has the size that it claims");
  return std::string(AsText(out));
}

std::string EncodeStream(ByteSpan values, const BatchOptions& options) {
  std::vector<std::byte> out(MaxCompressedSize(values.size(), options));
  const BatchResult result = CompressBatch({&values, 1}, std::array{std::span(out)}, options, 1)[0];
  Require(result.status == Status::kOk, "the bound is room enough");
  return std::string(AsText(out).substr(0, result.size));
}

void Encode(Input input, unsigned type, unsigned layers) {
  const auto dtype = static_cast<DType>(2 + type % 12);
  const CodecOptions options{static_cast<Codec>(input.Choice(4)),
                             {4096, layers % 8, layers / 8 % 8, layers < 128}};
  const std::string_view bytes = input.Rest();
  const uint64_t count = bytes.size() / SizeOf(dtype);
  const std::vector<std::byte> values = Exact(bytes.substr(0, count * SizeOf(dtype)));
  const CompressedBuffer buffer = CompressedBuffer::Compress(values, dtype, {count}, options, 1);
  Require(DecodeStream(buffer.bytes(), StreamFormat::kHeadrace) == AsText(values),
          "every codec is lossless");
  if (options.codec != Codec::kCascaded) return;
  Accepts<UsageError>([&] {
    const std::string stream =
        EncodeStream(values, {StreamFormat::kNvcomp22, dtype, options.cascaded});
    Require(DecodeStream(Exact(stream), StreamFormat::kNvcomp22) == AsText(values),
            "nvCOMP's stream is lossless");
  });
}

void Run(Input input) {
  const unsigned mode = input.Choice(kModes);
  const unsigned first = input.Choice(256);
  const unsigned second = input.Choice(256);
  switch (mode) {
    case kChunk: return DecodeChunk(input, first, second);
    case kArray: return DecodeArray(input, first, second);
    case kBuffer: return DecodeBuffer(input.Rest(), first, second);
    case kEncode: return Encode(input, first, second);
    default: DecodeStream(Exact(input.Rest()), StreamFormat::kNvcomp22);
  }
}

Strings Seeds() {
  std::mt19937_64 random(1);
  Strings seeds;
  for (unsigned i = 0; i < 2 * kKinds; ++i) {
    const auto kind = static_cast<Kind>(i % kKinds);
    for (const Encoding* encoding : Encodings()) {
      const Chunk chunk = ChunkIn(*encoding, kind, random);
      if (chunk.bytes.empty() || chunk.bytes.size() + chunk.dictionary.size() > 1000) continue;
      const auto last = static_cast<unsigned>(chunk.count - 1);
      seeds.push_back(
          Seed({kChunk, 9 * i, 90, BitWidth(chunk.value_size) - 1, last % 256, last / 256},
               {TextOf(chunk.bytes), TextOf(chunk.dictionary)}));
      if (encoding->id == EncodingId::kRaw || encoding->id == EncodingId::kSplit)
        seeds.push_back(AlignedSeed(chunk, i));
    }
    const unsigned type = kind >= Kind::kDecimals ? 10 + i % 2 : i % 8;
    const auto dtype = static_cast<DType>(2 + type);
    const size_t count = kind == Kind::kLongRuns || kind == Kind::kConstant ? 9000 : 200;
    const Buffer values = MakeValues(kind, dtype, count, random);
    const CodecOptions options{i < kKinds ? Codec::kAuto : static_cast<Codec>(i % 4)};
    const CompressedBuffer buffer =
        CompressedBuffer::Compress(values.bytes(), dtype, {2, count / 2}, options);
    if (buffer.bytes().size() < 2000)
      seeds.push_back(Seed({kBuffer, 9 * i, 90}, {std::string(AsText(buffer.bytes()))}));
    seeds.push_back(Seed({kEncode, type, 10, 1 + i / kKinds}, {TextOf(values).substr(0, 800)}));
    if (IsFloat(dtype)) continue;
    const CascadedOptions layers{4096, 1 + i % 2, i % 3 / 2, i % 5 > 0};
    seeds.push_back(Seed({kNvcomp, 0, 0},
                         {EncodeStream(values.bytes(), {StreamFormat::kNvcomp22, dtype, layers})}));
  }
  return seeds;
}

}  // namespace

const Target kCodec{"codec", Seeds, Run};

}  // namespace headrace::fuzz
