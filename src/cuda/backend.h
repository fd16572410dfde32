// All that needs nvcc or the CUDA runtime. The .cu files define it, or else no_cuda.cc does.
// Every call throws CudaError if CUDA reports one, and works on the current device.
#pragma once

#include "cuda/layout.h"
#include "headrace/cuda.h"

namespace headrace::cuda::backend {

// Returns the number of GPUs. Throws CudaError if there is none.
int CountDevices();
int CurrentDevice();
// Makes a device current for this thread, and returns what LeaveDevice() needs to undo that.
void* EnterDevice(int device);
void LeaveDevice(void* before);

enum class Lifetime : uint8_t {
  kShort,  // allocated from a pool, and freed, in the order of the legacy default stream
  kLong,   // usable on any stream at once; freeing it waits for all streams
};
void* Allocate(uint64_t size, Lifetime lifetime);
void Free(void* memory, Lifetime lifetime);

// Allocates page-locked host memory, which is never freed.
std::byte* AllocatePinned(uint64_t size);

// A cudaEvent_t: a place in the legacy default stream.
using Event = void*;
Event NewEvent();
void Record(Event event);
// Waits for the work that was queued before the event was last recorded.
void WaitForEvent(Event event);

// Queues a copy in any direction. Host memory may be reused as soon as this returns, unless it is
// pinned.
void Copy(void* to, const void* from, uint64_t size, Stream stream);
// Makes later work on `waiting` wait until the work already queued on `working` is done.
void Order(Stream working, Stream waiting);
void WaitForStream(Stream stream);
void WaitForDevice();

// Does the work of CompressBatch() in headrace/cuda.h, once its options have been checked.
void Compress(const Span* inputs, const Span* outputs, BatchResult* results, size_t count,
              const BatchOptions& options, Stream stream);
// Checks each stream's header, and writes its decompressed size to `results`. If `outputs` is not
// null, also checks that each output can take its stream's values.
void ReadHeaders(const Span* streams, const Span* outputs, BatchResult* results, size_t count,
                 StreamFormat format, Stream stream);
// Decodes the streams that ReadHeaders() has passed.
void Decompress(const Span* streams, const Span* outputs, BatchResult* results, size_t count,
                const DecompressOptions& options, Stream stream);

// Some values of one chunk, and where they go.
struct ChunkSlice {
  const ChunkTable* table;
  uint64_t chunk;
  void* to;
  uint32_t first;
  uint32_t end;
};

// Decodes chunks that Check() has passed. The slices and tables lie in device memory.
void DecodeSlices(const ChunkSlice* slices, uint64_t count, Stream stream);
// Decodes values `first` to `end` of an array that Check() has passed. `table` lies in device
// memory, and `array` is the host's copy of it.
void DecodeRange(const ChunkTable& array, const ChunkTable* table, uint64_t first, uint64_t end,
                 void* to, Stream stream);

// Verifies each chunk's checksum and decodes it, writing the values to `to` unless that is null. A
// chunk that fails lowers `*fault` to 256 times the chunk's number plus its Status.
void Check(const ChunkTable* table, uint64_t chunks, void* to, uint64_t* fault, Stream stream);

// The arguments of Pad(), which makes rows of `width` values each. It pads ragged rows if `offsets`
// is set, and otherwise fills the rows that `validity` marks as missing.
struct Padding {
  const void* values = nullptr;
  void* to = nullptr;
  uint64_t rows = 0;
  uint64_t width = 0;
  uint32_t value_size = 0;

  const int64_t* offsets = nullptr;  // counted in items of `item` values each
  uint64_t item = 1;
  uint64_t fill_value = 0;
  bool left = false;

  const uint8_t* validity = nullptr;
  const void* fill_row = nullptr;
};
void Pad(const Padding& padding, Stream stream);

}  // namespace headrace::cuda::backend
