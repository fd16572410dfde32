// The decoding kernels. They differ only in how a warp finds its chunks.
#include <algorithm>

#include "cuda/chunks.cuh"
#include "cuda/launch.cuh"

namespace headrace::cuda::backend {
namespace {

constexpr uint32_t kWarps = 4;
constexpr uint32_t kThreads = kWarps * kWarpSize;
// A block's shared memory. A quarter of it holds a 4 kB chunk both stored and decoded, and all of
// it holds a 16 kB chunk. Six such blocks fit on a multiprocessor of an H100.
constexpr uint32_t kSharedBytes = kWarps * 9408;
constexpr uint32_t kBlocksAtOnce = 6;
// A block takes this many neighbouring chunks of a stream at a time.
constexpr uint32_t kGroup = 16;

// Calls `work(arena, warp, warps)` on `warps` warps, which split the shared memory. If any lacks
// room, half as many start over, each with twice the memory.
template <class Work>
HEADRACE_DEVICE Status ShareBlock(uint32_t warps, uint32_t shared_bytes, Work work) {
  // The shuffle tells the compiler that `warp` is the same in every lane.
  const uint32_t warp = FromLane(threadIdx.x / kWarpSize, 0);
  for (uint32_t size = shared_bytes / warps;; warps /= 2, size *= 2) {
    const Arena arena{reinterpret_cast<uint8_t*>(shared_memory) + warp * size, size};
    const Status status = warp < warps ? work(arena, warp, warps) : Status::kOk;
    if (warps == 1) return status == kNoRoom ? Status::kUnsupported : status;
    if (__syncthreads_or(status == kNoRoom) == 0) return status;
  }
}

HEADRACE_DEVICE BatchResult ReadHeader(Span stream, const Span* output, StreamFormat format) {
  const auto* bytes = static_cast<const uint8_t*>(stream.data);
  constexpr BatchResult kDamaged{0, Status::kDamaged};
  uint64_t size = 0;
  uint32_t value_size = 0;
  bool has_dictionary = false;
  if (format == StreamFormat::kNvcomp22) {
    NvcompLayout layout;
    if (!ReadNvcompLayout(bytes, stream.size, layout)) return kDamaged;
    size = layout.size;
    value_size = layout.value_size;
  } else {
    BufferLayout layout;
    if (!ReadBufferHeader(bytes, bytes, stream.size, layout) ||
        ChecksumOf(bytes, layout.header_size, 0) !=
            LoadBytes(bytes + layout.header_size, kChecksumBytes) ||
        !HasShapeOf(bytes, layout.values.count))
      return kDamaged;
    value_size = layout.values.value_size;
    size = layout.values.count * value_size;
    has_dictionary = layout.has_dictionary;
  }
  if (output == nullptr) return {size};
  if (size > output->size) return {0, Status::kOutputTooSmall};
  if (size > 0 && (reinterpret_cast<uintptr_t>(output->data) & (value_size - 1)) != 0)
    return {0, Status::kMisaligned};
  return has_dictionary ? BatchResult{0, Status::kUnsupported} : BatchResult{size};
}

__global__ void HeadersKernel(const Span* streams, const Span* outputs, BatchResult* results,
                              uint64_t count, StreamFormat format) {
  const uint64_t i = uint64_t{blockIdx.x} * kWarps + threadIdx.x / kWarpSize;
  if (i >= count) return;
  const BatchResult result = ReadHeader(streams[i], outputs ? outputs + i : nullptr, format);
  if (Lane() == 0) results[i] = result;
}

// Whether the block's stream has failed already. All blocks with the same blockIdx.x share one
// stream, and any of them may Report() a failure.
HEADRACE_DEVICE bool HasFailed(const BatchResult* results) {
  return __syncthreads_or(results[blockIdx.x].status != Status::kOk) != 0;
}

HEADRACE_DEVICE void Report(Status status, BatchResult* results) {
  if (status != Status::kOk && Lane() == 0) results[blockIdx.x] = {0, status};
}

__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    BuffersKernel(const Span* streams, const Span* outputs, BatchResult* results, bool verify) {
  const Span stream = streams[blockIdx.x];
  auto* to = static_cast<uint8_t*>(outputs[blockIdx.x].data);
  if (HasFailed(results)) return;
  const auto* bytes = static_cast<const uint8_t*>(stream.data);
  const uint8_t* header = bytes + 8 + 8 * bytes[7];
  const uint8_t* body = header + kArrayHeaderBytes + kChecksumBytes;
  uint64_t left = stream.size;
  ChunkTable table;
  ReadArrayHeader(header, ValueSize(static_cast<DType>(bytes[5])), body, left, table);
  const uint32_t chunk_size = table.chunk_values * table.value_size;

  const auto work = [&](Arena arena, uint32_t warp, uint32_t warps) {
    for (uint64_t chunk = blockIdx.y * kGroup + warp; chunk < table.chunks;) {
      const Output out{0, table.chunk_values, to + chunk * chunk_size};
      const Status status = DecodeChunk(table, chunk, out, verify, arena);
      if (status != Status::kOk) return status;
      chunk += warps;
      if (chunk % kGroup < warps) chunk += (gridDim.y - 1) * kGroup;
    }
    return Status::kOk;
  };
  Report(ShareBlock(chunk_size > 8192 - 1024 ? kWarps / 2 : kWarps, kSharedBytes, work), results);
}

// A chunk is found only by the sizes of those before it, so each warp walks them all.
__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    NvcompKernel(const Span* streams, const Span* outputs, BatchResult* results) {
  const Span stream = streams[blockIdx.x];
  auto* to = static_cast<uint8_t*>(outputs[blockIdx.x].data);
  if (HasFailed(results) || stream.size == 0) return;
  const auto* bytes = static_cast<const uint8_t*>(stream.data);
  NvcompLayout layout;
  ReadNvcompLayout(bytes, stream.size, layout);
  constexpr uint32_t kChunkBytes = NvcompLayout::kChunkBytes;

  const auto work = [&](Arena arena, uint32_t warp, uint32_t warps) {
    uint64_t at = NvcompLayout::kHeaderBytes;
    uint32_t next = blockIdx.y * warps + warp;
    for (uint32_t chunk = 0; chunk < layout.chunks(); ++chunk) {
      const uint32_t left = static_cast<uint32_t>(layout.size) - chunk * kChunkBytes;
      const uint32_t size = left < kChunkBytes ? left : kChunkBytes;
      if (stream.size - at < 4) return Status::kDamaged;
      const auto stored =
          layout.is_raw() ? RoundUp(size, 4) : static_cast<uint32_t>(LoadBytes(bytes + at, 4));
      if (stored > stream.size - at) return Status::kDamaged;
      if (chunk == next) {
        const Status status =
            DecodeNvcompChunk(layout, bytes + at, stored, to + chunk * kChunkBytes, size, arena);
        if (status != Status::kOk) return status;
        next += gridDim.y * warps;
      }
      at += stored;
    }
    return at == stream.size ? Status::kOk : Status::kDamaged;
  };
  Report(ShareBlock(kWarps, kSharedBytes, work), results);
}

// Chunks of arrays that stay in device memory: those of `slices`, or else a range of one `table`.
struct Job {
  [[nodiscard]] HEADRACE_DEVICE ChunkSlice operator[](uint64_t i) const {
    if (slices != nullptr) return slices[i];
    const uint64_t start = (first_chunk + i) * table->chunk_values;
    const uint64_t from = start < first ? first : start;
    const uint64_t left = end > start ? end - start : 0;
    return {table, first_chunk + i,
            to == nullptr ? to : static_cast<uint8_t*>(to) + (from - first) * table->value_size,
            static_cast<uint32_t>(from - start),
            left < table->chunk_values ? static_cast<uint32_t>(left) : table->chunk_values};
  }

  uint64_t count = 0;
  const ChunkSlice* slices = nullptr;
  const ChunkTable* table = nullptr;
  uint64_t first_chunk = 0;
  uint64_t first = 0;
  uint64_t end = 0;
  void* to = nullptr;
  uint64_t* fault = nullptr;  // null unless checksums are to be verified
  uint32_t warps = kWarps;
  uint32_t shared_bytes = kSharedBytes;
};

__global__ void __launch_bounds__(kThreads, kBlocksAtOnce) ResidentKernel(Job job) {
  uint64_t i = 0;
  const Status status =
      ShareBlock(job.warps, job.shared_bytes, [&](Arena arena, uint32_t warp, uint32_t warps) {
        for (uint32_t turn = warp; turn < kWarps; turn += warps) {
          i = uint64_t{blockIdx.x} * kWarps + turn;
          if (i >= job.count) break;
          const ChunkSlice slice = job[i];
          const ChunkTable table = *slice.table;
          const Status outcome = DecodeChunk(table, slice.chunk, {slice.first, slice.end, slice.to},
                                             job.fault != nullptr, arena);
          if (outcome != Status::kOk) return outcome;
        }
        return Status::kOk;
      });
  if (status == Status::kOk) return;
  // Without `fault`, these bytes have passed Check() before, so something has overwritten them.
  // Nobody waits for a status, and a failed kernel is better than wrong values.
  if (job.fault == nullptr) __trap();
  atomicMin(reinterpret_cast<unsigned long long*>(job.fault),
            i << 8 | static_cast<uint8_t>(status));
}

void Run(const Job& job, Stream stream) {
  const auto blocks = static_cast<unsigned>((job.count + kWarps - 1) / kWarps);
  Launch(ResidentKernel, {blocks, job.warps * kWarpSize, job.shared_bytes}, stream, job);
}

// Gives each warp the memory that the array's typical chunk takes, with some to spare.
void RunSized(Job job, const ChunkTable& array, Stream stream) {
  if (job.count == 0) return;
  constexpr uint64_t kLargestChunk = 16 << 10;  // any larger chunk is at most 1,024 runs
  const uint64_t chunk_size = array.chunk_values * array.value_size;
  const uint64_t values = chunk_size > kLargestChunk ? 1152 * array.value_size : chunk_size;
  const uint64_t stored = std::min(array.chunks_size / array.chunks * 5 / 4, kLargestChunk);
  const auto share =
      RoundUp(static_cast<uint32_t>(values + stored + array.chunk_values / 8 + 512), 64);
  while (job.warps * share > kMostSharedBytes) job.warps /= 2;
  job.shared_bytes = std::max(job.warps * share, kSharedBytes);
  Run(job, stream);
}

}  // namespace

void ReadHeaders(const Span* streams, const Span* outputs, BatchResult* results, size_t count,
                 StreamFormat format, Stream stream) {
  Launch(HeadersKernel, {static_cast<unsigned>((count + kWarps - 1) / kWarps), kThreads}, stream,
         streams, outputs, results, count, format);
}

void Decompress(const Span* streams, const Span* outputs, BatchResult* results, size_t count,
                const DecompressOptions& options, Stream stream) {
  if (count == 0) return;
  const auto blocks = static_cast<unsigned>(count);
  const unsigned shares = BlocksToFill(count);
  if (options.format == StreamFormat::kNvcomp22) {
    Launch(NvcompKernel, {{blocks, std::min(shares, 8U)}, kThreads, kSharedBytes}, stream, streams,
           outputs, results);
  } else {
    Launch(BuffersKernel, {{blocks, shares}, kThreads, kSharedBytes}, stream, streams, outputs,
           results, options.verify_checksums);
  }
}

void DecodeSlices(const ChunkSlice* slices, uint64_t count, Stream stream) {
  Run({count, slices}, stream);
}

void DecodeRange(const ChunkTable& array, const ChunkTable* table, uint64_t first, uint64_t end,
                 void* to, Stream stream) {
  const uint64_t first_chunk = first / array.chunk_values;
  const uint64_t count = first == end ? 0 : (end - 1) / array.chunk_values + 1 - first_chunk;
  RunSized({count, nullptr, table, first_chunk, first, end, to}, array, stream);
}

void Check(const ChunkTable* table, uint64_t chunks, void* to, uint64_t* fault, Stream stream) {
  Run({chunks, nullptr, table, 0, 0, to == nullptr ? 0 : UINT64_MAX, to, fault}, stream);
}

}  // namespace headrace::cuda::backend
