// The compressing kernels, whose blocks are single warps. Our own format takes three passes, so
// that any number of warps can share a buffer with no temporary memory: the first writes each
// chunk's size into the directory, the second adds those up, and the third writes the chunks. An
// nvCOMP stream is one warp's work.
#include "cuda/checksum.cuh"
#include "cuda/encoder.cuh"
#include "cuda/launch.cuh"

namespace headrace::cuda::backend {
namespace {

struct Batch {
  [[nodiscard]] HEADRACE_DEVICE uint32_t value_size() const { return ValueSize(options.type); }

  [[nodiscard]] HEADRACE_DEVICE Status Admit(Span input) const {
    if ((input.size & (value_size() - 1)) != 0) return Status::kRaggedLength;
    if (input.size > 0 && (reinterpret_cast<uintptr_t>(input.data) & (value_size() - 1)) != 0)
      return Status::kMisaligned;
    return Status::kOk;
  }

  // Calls `visit` with the values of a chunk.
  template <class Visit>
  HEADRACE_DEVICE auto VisitChunk(Span input, uint64_t chunk, Visit visit) const {
    const uint64_t most = options.cascaded.chunk_size;
    const uint64_t left = input.size - chunk * most;
    const auto size = static_cast<uint32_t>(left < most ? left : most);
    return VisitSize(value_size(), [&]<class T>(T) {
      return visit(Items<T>{static_cast<T*>(input.data) + chunk * (most / sizeof(T)),
                            size / uint32_t{sizeof(T)}});
    });
  }

  HEADRACE_DEVICE void Report(BatchResult result) const {
    if (Lane() == 0) results[blockIdx.x] = result;
  }

  const Span* inputs;
  const Span* outputs;
  BatchResult* results;
  BatchOptions options;
};

// The buffer that this block helps to compress into our own format: its input, output and
// directory.
struct Draft {
  explicit HEADRACE_DEVICE Draft(const Batch& batch)
      : input(batch.inputs[blockIdx.x]),
        output(batch.outputs[blockIdx.x]),
        status(batch.Admit(input)) {
    const uint64_t chunk_size = batch.options.cascaded.chunk_size;
    table.chunks = (input.size + chunk_size - 1) / chunk_size;
    table.entry_size = (71 - __clzll((input.size + (1 + kChecksumBytes) * table.chunks) | 1)) / 8;
    table.directory = bytes() + kDirectory;
    if (status == Status::kOk && Entry(table.chunks) > output.size)
      status = Status::kOutputTooSmall;
  }

  [[nodiscard]] HEADRACE_DEVICE uint8_t* bytes() const {
    return static_cast<uint8_t*>(output.data);
  }
  [[nodiscard]] HEADRACE_DEVICE uint64_t Entry(uint64_t chunk) const {
    return kDirectory + chunk * table.entry_size;
  }

  static constexpr uint32_t kDirectory = kFlatHeaderBytes + kChecksumBytes;

  Span input;
  Span output;
  Status status;
  ChunkTable table;
};

HEADRACE_DEVICE void StoreChecksum(uint64_t number, Writer& out) {
  __syncwarp();
  const uint32_t checksum = ChecksumOf(out.bytes, static_cast<uint32_t>(out.end), number);
  __syncwarp();
  out.Append(checksum, kChecksumBytes);
}

__global__ void ChunksKernel(Batch batch, bool is_signed, bool only_measure) {
  const Draft draft(batch);
  if ((only_measure ? draft.status : batch.results[blockIdx.x].status) != Status::kOk) return;
  const ChunkTable& table = draft.table;
  for (uint64_t chunk = blockIdx.y; chunk < table.chunks; chunk += gridDim.y) {
    Writer out{nullptr, 0};
    if (!only_measure) {
      const uint64_t start = chunk == 0 ? 0 : table.End(chunk - 1);
      out = {draft.bytes() + draft.Entry(table.chunks) + start, table.End(chunk) - start};
    }
    batch.VisitChunk(draft.input, chunk, [&]<class T>(Items<T> values) {
      const uint32_t raw_size = 1 + values.count * uint32_t{sizeof(T)};
      if (out.room == raw_size + kChecksumBytes) return AppendLeaf(values, false, false, out);
      AppendChain(values, batch.options.cascaded, is_signed, out);
      out.end = out.end < raw_size ? out.end : raw_size;
    });
    if (only_measure) {
      Writer{draft.bytes(), draft.output.size}.Store(draft.Entry(chunk), out.end + kChecksumBytes,
                                                     table.entry_size);
    } else {
      StoreChecksum(chunk, out);
    }
  }
}

__global__ void DirectoryKernel(Batch batch) {
  const Draft draft(batch);
  if (draft.status != Status::kOk) return batch.Report({0, draft.status});
  const ChunkTable& table = draft.table;
  uint64_t total = 0;
  for (uint64_t step = 0; step < table.chunks; step += kWarpSize) {
    const uint64_t chunk = step + Lane();
    const uint64_t end = total + RunningSum(chunk < table.chunks ? table.End(chunk) : 0);
    for (uint32_t i = 0; chunk < table.chunks && i < table.entry_size; ++i)
      draft.bytes()[draft.Entry(chunk) + i] = static_cast<uint8_t>(end >> (8 * i));
    total = FromLane(end, kWarpSize - 1);
  }
  const uint64_t size = draft.Entry(table.chunks) + total;
  if (size > draft.output.size) return batch.Report({0, Status::kOutputTooSmall});

  constexpr uint32_t kCascaded = 2;
  const uint64_t count = draft.input.size / batch.value_size();
  Writer out{draft.bytes(), size};
  out.Append(kMagic, 4);
  out.Append(kVersion, 1);
  out.Append(static_cast<uint8_t>(batch.options.type), 1);
  out.Append(kCascaded, 1);
  out.Append(1, 1);  // the rank
  out.Append(count, 8);
  out.Append(count, 8);
  out.Append(total, 8);
  out.Append(batch.options.cascaded.chunk_size / batch.value_size(), 2);
  out.Append(table.entry_size, 1);
  out.Append(0, 1);  // no dictionary
  StoreChecksum(0, out);
  batch.Report({size});
}

__global__ void NvcompEncodeKernel(Batch batch) {
  const Span input = batch.inputs[blockIdx.x];
  const Span output = batch.outputs[blockIdx.x];
  if (batch.Admit(input) != Status::kOk) return batch.Report({0, batch.Admit(input)});
  if (input.size > UINT32_MAX) return batch.Report({0, Status::kTooLarge});
  const CascadedOptions& options = batch.options.cascaded;
  NvcompLayout layout{options.num_rles, options.num_deltas, options.use_bp, batch.value_size(),
                      input.size};
  Writer out{static_cast<uint8_t*>(output.data),
             output.size < layout.raw_size() ? output.size : layout.raw_size(),
             NvcompLayout::kHeaderBytes};
  bool fits = !layout.is_raw();
  for (uint32_t chunk = 0; fits && chunk < layout.chunks(); ++chunk) {
    fits = batch.VisitChunk(input, chunk, [&](auto values) {
      return AppendNvcompChunk(values, options, layout, out) && out.end <= out.room;
    });
  }
  if (!fits) {
    layout = {0, 0, false, layout.value_size, layout.size};
    out.end = NvcompLayout::kHeaderBytes;
    __syncwarp();
    for (uint32_t chunk = 0; chunk < layout.chunks(); ++chunk)
      batch.VisitChunk(input, chunk, [&](auto values) { values.Pack({}, 4, out); });
  }
  if (out.end > out.room) return batch.Report({0, Status::kOutputTooSmall});
  // nvCOMP's type codes are in the same order as our integer dtypes.
  const int type = static_cast<int>(batch.options.type) - static_cast<int>(DType::kInt8);
  out.Store(0, layout.rles | layout.deltas << 8 | layout.is_packed << 16 | type << 24, 4);
  out.Store(4, layout.size, 4);
  batch.Report({out.end});
}

}  // namespace

void Compress(const Span* inputs, const Span* outputs, BatchResult* results, size_t count,
              const BatchOptions& options, Stream stream) {
  if (count == 0) return;
  const Batch batch{inputs, outputs, results, options};
  const auto blocks = static_cast<unsigned>(count);
  const DType type = options.type;
  const uint32_t memory =
      EncoderMemory(static_cast<uint32_t>(options.cascaded.chunk_size), ValueSize(type));
  if (options.format == StreamFormat::kNvcomp22)
    return Launch(NvcompEncodeKernel, {blocks, kWarpSize, memory}, stream, batch);
  const bool is_signed = type == DType::kInt8 || type == DType::kInt16 || type == DType::kInt32 ||
                         type == DType::kInt64;
  const Grid shared{{blocks, BlocksToFill(count)}, kWarpSize, memory};
  Launch(ChunksKernel, shared, stream, batch, is_signed, true);
  Launch(DirectoryKernel, {blocks, kWarpSize}, stream, batch);
  Launch(ChunksKernel, shared, stream, batch, is_signed, false);
}

}  // namespace headrace::cuda::backend
