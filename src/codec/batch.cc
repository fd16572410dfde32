// The batched calls of headrace/cascaded.h.
#include <fmt/core.h>

#include "base/pipeline.h"
#include "codec/nvcomp.h"
#include "column/types.h"
#include "headrace/cascaded.h"
#include "headrace/error.h"

namespace headrace {
namespace {

// Small buffers share a task, until it is worth a thread.
constexpr uint64_t kTaskBytes = 256 << 10;
constexpr uint64_t kBufferOverhead = 256;

BatchResult Failure(Status status) { return {0, status}; }

bool IsAligned(ByteSpan values, DType type) {
  return values.empty() || reinterpret_cast<uintptr_t>(values.data()) % SizeOf(type) == 0;
}

void CheckFormat(StreamFormat format) {
  if (format != StreamFormat::kNvcomp22) throw UsageError("only nvCOMP's format is supported");
}

void CheckBatchOptions(const BatchOptions& options) {
  CheckFormat(options.format);
  CheckNvcompOptions(options.type, options.cascaded);
}

BatchResult CompressOne(ByteSpan input, std::span<std::byte> output, const BatchOptions& options) {
  if (input.size() % SizeOf(options.type) != 0) return Failure(Status::kRaggedLength);
  if (!IsAligned(input, options.type)) return Failure(Status::kMisaligned);
  if (input.size() > kNvcompMaxInput) return Failure(Status::kTooLarge);
  const std::optional<size_t> size = EncodeNvcomp(input, options.type, options.cascaded, output);
  return size ? BatchResult{*size} : Failure(Status::kOutputTooSmall);
}

BatchResult SizeOfOne(ByteSpan stream) try {
  return {ReadNvcompHeader(stream).size};
} catch (const DataError&) {
  return Failure(Status::kDamaged);
}

BatchResult DecompressOne(ByteSpan stream, std::span<std::byte> output) try {
  const NvcompHeader header = ReadNvcompHeader(stream);
  if (header.size > output.size()) return Failure(Status::kOutputTooSmall);
  output = output.first(header.size);
  if (!IsAligned(output, header.type)) return Failure(Status::kMisaligned);
  DecodeNvcomp(stream, output);
  return {header.size};
} catch (const DataError&) {
  return Failure(Status::kDamaged);
}

// Gives `work(input, output)` for each pair.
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
    if (bytes >= kTaskBytes || i + 1 == inputs.size()) {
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
  CheckBatchOptions(options);
  return MaxNvcompSize(input_size);
}

std::vector<BatchResult> CompressBatch(std::span<const ByteSpan> inputs,
                                       std::span<const std::span<std::byte>> outputs,
                                       const BatchOptions& options, unsigned threads) {
  CheckBatchOptions(options);
  return RunBatch(inputs, outputs, threads, [&](ByteSpan input, std::span<std::byte> output) {
    return CompressOne(input, output, options);
  });
}

std::vector<BatchResult> DecompressedSizes(std::span<const ByteSpan> streams, StreamFormat format) {
  CheckFormat(format);
  std::vector<BatchResult> results;
  results.reserve(streams.size());
  for (const ByteSpan stream : streams) results.push_back(SizeOfOne(stream));
  return results;
}

std::vector<BatchResult> DecompressBatch(std::span<const ByteSpan> streams,
                                         std::span<const std::span<std::byte>> outputs,
                                         StreamFormat format, unsigned threads) {
  CheckFormat(format);
  return RunBatch(streams, outputs, threads, DecompressOne);
}

}  // namespace headrace
