// All that needs nvcc or the CUDA runtime. The .cu files define it, or else no_cuda.cc does.
// Every call throws CudaError if CUDA reports one, and works on the current device.
#pragma once

#include "cuda/layout.h"
#include "headrace/cuda.h"

namespace headrace::cuda::backend {

// Throws if there is none.
int CountDevices();
int CurrentDevice();
// Makes a device current for this thread, and returns what LeaveDevice() needs to undo that.
void* EnterDevice(int device);
void LeaveDevice(void* before);

enum class Lifetime : uint8_t {
  kShort,  // from a pool, and taken and given back in the order of the legacy default stream
  kLong,   // good on any stream at once; freeing it waits for them all
};
void* Allocate(uint64_t size, Lifetime lifetime);
void Free(void* memory, Lifetime lifetime);

// In any direction. Unless it is pinned, host memory may be used again as soon as this returns.
void Copy(void* to, const void* from, uint64_t size, Stream stream);
// Later work on `waiting` starts once the earlier work on `working` is done.
void Order(Stream working, Stream waiting);
void WaitForStream(Stream stream);
void WaitForDevice();

// The calls of headrace/cuda.h, once their options are checked.
void Compress(const Span* inputs, const Span* outputs, BatchResult* results, size_t count,
              const BatchOptions& options, Stream stream);
// With `outputs`, also checks that each can take its values.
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
// Values `first` to `end` of one such `table`, of which `array` is the host's copy.
void DecodeRange(const ChunkTable& array, const ChunkTable* table, uint64_t first, uint64_t end,
                 void* to, Stream stream);

// Checks each chunk's seal and decodes it, to `to` if that is not null. Each that fails lowers
// `fault` to 256 times its number plus its Status.
void Check(const ChunkTable* table, uint64_t chunks, void* to, uint64_t* fault, Stream stream);

// Makes rows of `width` values each, either of ragged rows or of masked ones.
struct Padding {
  const void* values = nullptr;
  void* to = nullptr;
  uint64_t rows = 0;
  uint64_t width = 0;
  uint32_t value_size = 0;

  const int64_t* offsets = nullptr;  // they count items of `item` values
  uint64_t item = 1;
  uint64_t fill_value = 0;
  bool left = false;

  const uint8_t* validity = nullptr;
  const void* fill_row = nullptr;
};
void Pad(const Padding& padding, Stream stream);

}  // namespace headrace::cuda::backend
