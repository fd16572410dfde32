// Arrays, columns and the batched Cascaded calls on an NVIDIA GPU: docs/guides/gpu.md.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "headrace/batch.h"
#include "headrace/cascaded.h"
#include "headrace/error.h"

struct CUstream_st;

namespace headrace::cuda {

// A cudaStream_t. Null is the legacy default stream.
using Stream = CUstream_st*;

// Thrown if there is no GPU or driver, the library was built without CUDA, or a CUDA call failed.
// Every function in this header may throw it.
class CudaError : public Error {
 public:
  using Error::Error;
};

// Returns whether a GPU can be used. Loads the driver.
bool IsAvailable();

// Bytes in device memory.
struct Span {
  void* data = nullptr;
  uint64_t size = 0;
};

class Memory;

// Numbers in device memory, in row-major order. Copies share them.
struct Array {
  // Waits for the values, and copies them to `out`, which has their size. Throws UsageError.
  void CopyToHost(std::span<std::byte> out) const;

  // Call this before work on `stream` uses the values. That work then waits for them, and their
  // memory is not reused until the work is done. The legacy default stream needs no call.
  void UseOn(Stream stream) const;

  [[nodiscard]] int device() const;

  Span bytes;
  DType dtype = DType::kUInt8;
  std::vector<uint64_t> shape{};
  std::shared_ptr<Memory> memory{};
};

// A numeric column in device memory, laid out as a headrace::Column is.
struct Column {
  // Waits for the values, and copies the column to the host.
  [[nodiscard]] headrace::Column ToHost() const;

  headrace::Column skeleton;  // its type, rows, validity and offsets on the host, with no values
  Array validity{};           // has no memory unless the type is nullable
  std::vector<Array> offsets{};
  Array values{};  // shaped (rows, *shape), or with offsets (items, *the fixed dimensions)
};

// GPU versions of headrace::Padded(), headrace::Mask() and headrace::Filled().
Array Padded(const Column& column, const PadOptions& options = {});
Array Mask(const Column& column, const PadOptions& options = {});
Array Filled(const Column& column, const Default& fill);

// GPU versions of the calls in headrace/cascaded.h, with the same bytes and statuses. They only
// queue work on `stream` of the current device, and need no temporary memory. Each list has `count`
// entries, and lies in device memory like the bytes that it points to.

void CompressBatch(const Span* inputs, const Span* outputs, BatchResult* results, size_t count,
                   const BatchOptions& options, Stream stream);

void DecompressedSizes(const Span* streams, BatchResult* results, size_t count, StreamFormat format,
                       Stream stream);

struct DecompressOptions {
  StreamFormat format = StreamFormat::kHeadrace;
  // If false, damage may give wrong values, though never an access outside the buffers.
  bool verify_checksums = true;
};

// Reports kUnsupported for a stream with zstd chunks or a dictionary. CompressedBuffer can decode a
// dictionary on a GPU.
void DecompressBatch(const Span* streams, const Span* outputs, BatchResult* results, size_t count,
                     const DecompressOptions& options, Stream stream);

}  // namespace headrace::cuda
