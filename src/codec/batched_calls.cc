// The batched calls of headrace/cascaded.h.
#include <fmt/format.h>

#include <array>

#include "base/pipeline.h"
#include "codec/buffer_header.h"
#include "codec/cascaded.h"
#include "codec/nvcomp.h"
#include "column/types.h"
#include "headrace/cascaded.h"
#include "headrace/error.h"
#include "io/limits.h"

namespace headrace {
namespace {

constexpr uint64_t kMostInput = (uint64_t{1} << 56) - 1;

// Small buffers share a task until they add up to this many bytes, which is worth a thread.
constexpr uint64_t kCallTaskBytes = 256 << 10;
constexpr uint64_t kBufferOverhead = 256;

// What a stream's header says of its values.
struct Contents {
  DType type;
  uint64_t size;
};

// The functions that handle one buffer of a stream format. They take whole, aligned values, and
// those that read a stream throw DataError.
struct StreamCodec {
  uint64_t most_input;
  void (*check)(DType type, const CascadedOptions& options);
  uint64_t (*bound)(uint64_t input_size, DType type, const CascadedOptions& options);
  // Returns the stream's size, or nothing if `out` is too small.
  std::optional<size_t> (*encode)(ByteSpan values, DType type, const CascadedOptions& options,
                                  std::span<std::byte> out);
  Contents (*describe)(ByteSpan stream);
  void (*decode)(ByteSpan stream, std::span<std::byte> out);
};

void CheckBufferOptions(DType type, const CascadedOptions& options) {
  if (!IsNumber(type)) {
    throw UsageError(fmt::format("a compressed buffer holds numbers, not {}", DTypeName(type)));
  }
  CheckOptions(options);
}

std::optional<size_t> EncodeBuffer(ByteSpan values, DType type, const CascadedOptions& options,
                                   std::span<std::byte> out) {
  const CompressedBuffer buffer = CompressedBuffer::Compress(
      values, type, {values.size() / SizeOf(type)}, {Codec::kCascaded, options}, /*threads=*/1);
  if (buffer.bytes().size() > out.size()) return std::nullopt;
  std::ranges::copy(buffer.bytes(), out.begin());
  return buffer.bytes().size();
}

Contents DescribeBuffer(ByteSpan stream) {
  const BufferDescriptor descriptor = BufferHeader::Read(stream).descriptor;
  if (descriptor.compressed_size != stream.size()) throw DataError("the stream has another size");
  return {descriptor.dtype, descriptor.original_size};
}

void DecodeBuffer(ByteSpan stream, std::span<std::byte> out) {
  CompressedBuffer::View(stream).Decompress(out, /*threads=*/1);
}

Contents DescribeNvcomp(ByteSpan stream) {
  const NvcompHeader header = ReadNvcompHeader(stream);
  return {header.type, header.size};
}

// The codecs, indexed by StreamFormat.
constexpr std::array kStreamCodecs = {
    StreamCodec{kMostInput, CheckBufferOptions, MaxBufferSize, EncodeBuffer, DescribeBuffer,
                DecodeBuffer},
    StreamCodec{kNvcompMaxInput, CheckNvcompOptions,
                [](uint64_t size, DType, const CascadedOptions&) { return MaxNvcompSize(size); },
                EncodeNvcomp, DescribeNvcomp, DecodeNvcomp},
};

const StreamCodec& CodecOf(StreamFormat format) {
  const auto number = static_cast<size_t>(format);
  if (number >= kStreamCodecs.size()) throw UsageError("the stream format is unknown");
  return kStreamCodecs[number];
}

const StreamCodec& CheckedCodec(const BatchOptions& options) {
  const StreamCodec& codec = CodecOf(options.format);
  codec.check(options.type, options.cascaded);
  return codec;
}

BatchResult Failure(Status status) { return {0, status}; }

bool IsAligned(ByteSpan values, DType type) {
  return reinterpret_cast<uintptr_t>(values.data()) % SizeOf(type) == 0;
}

BatchResult CompressOne(const StreamCodec& codec, const BatchOptions& options, ByteSpan input,
                        std::span<std::byte> output) {
  if (input.empty()) input = {};  // an empty input counts as aligned, wherever it points
  if (input.size() % SizeOf(options.type) != 0) return Failure(Status::kRaggedLength);
  if (!IsAligned(input, options.type)) return Failure(Status::kMisaligned);
  if (input.size() > codec.most_input) return Failure(Status::kTooLarge);
  const std::optional<size_t> size = codec.encode(input, options.type, options.cascaded, output);
  return size ? BatchResult{*size} : Failure(Status::kOutputTooSmall);
}

BatchResult SizeOfOne(const StreamCodec& codec, ByteSpan stream) try {
  return {codec.describe(stream).size};
} catch (const DataError&) {
  return Failure(Status::kDamaged);
}

BatchResult DecompressOne(const StreamCodec& codec, ByteSpan stream,
                          std::span<std::byte> output) try {
  const auto [type, size] = codec.describe(stream);
  if (size > output.size()) return Failure(Status::kOutputTooSmall);
  output = size == 0 ? std::span<std::byte>() : output.first(size);
  if (!IsAligned(output, type)) return Failure(Status::kMisaligned);
  codec.decode(stream, output);
  return {size};
} catch (const DataError&) {
  return Failure(Status::kDamaged);
}

// Returns `work(input, output)` for each pair of an input and its output, computed in parallel.
template <class Work>
std::vector<BatchResult> RunBatch(std::span<const ByteSpan> inputs,
                                  std::span<const std::span<std::byte>> outputs, unsigned threads,
                                  Work work) {
  if (inputs.size() != outputs.size()) {
    throw UsageError(
        fmt::format("there are {} inputs but {} outputs", inputs.size(), outputs.size()));
  }
  std::vector<size_t> starts = {0};
  uint64_t bytes = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    bytes += std::max(inputs[i].size(), outputs[i].size()) + kBufferOverhead;
    if (bytes >= kCallTaskBytes || i + 1 == inputs.size()) {
      starts.push_back(i + 1);
      bytes = 0;
    }
  }
  const size_t tasks = starts.size() - 1;
  std::vector<BatchResult> results(inputs.size());
  const auto run = [&](uint64_t task) {
    for (size_t i = starts[task]; i < starts[task + 1]; ++i) {
      results[i] = work(inputs[i], outputs[i]);
    }
    return task;
  };
  threads =
      static_cast<unsigned>(std::min<size_t>(threads == 0 ? DefaultThreads() : threads, tasks));
  // No task waits for an earlier one to be taken, so one large buffer holds up nothing.
  Pipeline<uint64_t> pipeline(NumberedTasks(tasks, run), threads, threads > 1 ? tasks : 1);
  while (pipeline.Next()) {
  }
  return results;
}

}  // namespace

std::string_view ToString(Status status) {
  switch (status) {
    case Status::kOk: return "ok";
    case Status::kRaggedLength: return "the input is not a whole number of values";
    case Status::kTooLarge: return "the input is too large for the format";
    case Status::kOutputTooSmall: return "the output is too small";
    case Status::kDamaged: return "the stream is damaged";
    case Status::kMisaligned: return "the values do not lie at a multiple of their size";
    case Status::kUnsupported: return "this device does not decode the stream's encoding";
  }
  return "an unknown status";
}

uint64_t MaxCompressedSize(uint64_t input_size, const BatchOptions& options) {
  if (input_size > kMostInput) throw UsageError(fmt::format("no input has {} bytes", input_size));
  return CheckedCodec(options).bound(input_size, options.type, options.cascaded);
}

std::vector<BatchResult> CompressBatch(std::span<const ByteSpan> inputs,
                                       std::span<const std::span<std::byte>> outputs,
                                       const BatchOptions& options, unsigned threads) {
  const StreamCodec& codec = CheckedCodec(options);
  return RunBatch(inputs, outputs, threads, [&](ByteSpan input, std::span<std::byte> output) {
    return CompressOne(codec, options, input, output);
  });
}

std::vector<BatchResult> DecompressedSizes(std::span<const ByteSpan> streams, StreamFormat format) {
  const StreamCodec& codec = CodecOf(format);
  std::vector<BatchResult> results;
  results.reserve(streams.size());
  for (const ByteSpan stream : streams) results.push_back(SizeOfOne(codec, stream));
  return results;
}

std::vector<BatchResult> DecompressBatch(std::span<const ByteSpan> streams,
                                         std::span<const std::span<std::byte>> outputs,
                                         StreamFormat format, unsigned threads) {
  const StreamCodec& codec = CodecOf(format);
  return RunBatch(streams, outputs, threads, [&](ByteSpan stream, std::span<std::byte> output) {
    return DecompressOne(codec, stream, output);
  });
}

}  // namespace headrace
