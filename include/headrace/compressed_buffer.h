// An array of numbers, kept compressed.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "headrace/buffer.h"
#include "headrace/cascaded.h"
#include "headrace/schema.h"

struct CUstream_st;  // what a cudaStream_t points to

namespace headrace {

// The enumerators' numbers are stored in files: never renumber or reuse one.
enum class Codec : uint8_t {
  kNone = 0,  // uncompressed values, with checksums
  kAuto = 1,  // for each chunk, the encodings that suit it
  kCascaded = 2,
  kZstd = 3,
};

// Returns "none", "auto", "cascaded" or "zstd".
std::string_view CodecName(Codec codec);
// Throws UsageError for an unknown name.
Codec ParseCodec(std::string_view name);

// Every codec is lossless. Incompressible data grows by a header and about 10 bytes a chunk.
struct CodecOptions {
  Codec codec = Codec::kAuto;
  CascadedOptions cascaded{};  // used by Codec::kCascaded
};

struct BufferDescriptor {
  Codec algorithm = Codec::kNone;
  DType dtype = DType::kUInt8;
  std::vector<uint64_t> shape{};
  uint64_t original_size = 0;  // in bytes
  uint64_t compressed_size = 0;

  bool operator==(const BufferDescriptor&) const = default;
};

// A handle to immutable bytes, which copies share. Const methods may run on many threads at once.
// Each chunk's checksum is checked at its first use, so any method that decodes may throw
// DataError. With `threads` = 0, a large array uses all the usable cores.
class CompressedBuffer {
 public:
  // Compresses `values`, which are in row-major order and aligned for `dtype`. Throws UsageError.
  static CompressedBuffer Compress(ByteSpan values, DType dtype, std::vector<uint64_t> shape,
                                   const CodecOptions& options = {}, unsigned threads = 0);

  // Wraps serialized bytes, as bytes() returns them, without copying. They must stay valid and
  // unchanged while any handle to the buffer lives. The handles keep `owner` alive, if it is given.
  // Throws DataError.
  static CompressedBuffer View(ByteSpan bytes, std::shared_ptr<const void> owner = nullptr);

  // Reads exactly one buffer, compressed or plain, from `in`. Throws DataError.
  static CompressedBuffer Read(std::istream& in);
  // Writes the serialized form to `out`. Throws IoError if the stream fails.
  void Write(std::ostream& out) const;

  [[nodiscard]] const BufferDescriptor& descriptor() const;
  // Returns the number of values, across all dimensions.
  [[nodiscard]] uint64_t size() const;
  // Returns the serialized form, which docs/internals/codec-format.md describes.
  [[nodiscard]] ByteSpan bytes() const;

  // Returns a deep copy, which owns its bytes.
  [[nodiscard]] CompressedBuffer Copy() const;

  // Decodes all values into `out`, which must have the original size and be aligned for the dtype.
  // Throws UsageError.
  void Decompress(std::span<std::byte> out, unsigned threads = 0) const;
  // Fills `out` from value number `first` on, and decodes only their chunks. Throws IndexError.
  void DecompressRange(uint64_t first, std::span<std::byte> out, unsigned threads = 0) const;

  // The compressed bytes lie on the host, on one GPU, or on both, and only compressed bytes cross
  // the bus: see docs/guides/gpu.md. Host methods fetch them from the GPU when needed. Methods that
  // need a GPU throw cuda::CudaError if there is none, and use the current GPU unless given a
  // `device`.
  [[nodiscard]] bool is_on_host() const;
  [[nodiscard]] std::optional<int> device() const;

  // Copy the bytes to the host or to a GPU, unless they are already there. All handles share the
  // new copy. Every chunk is checked as it arrives on a GPU, where a zstd chunk is a UsageError.
  void SyncToHost() const;
  void SyncToDevice(std::optional<int> device = {}) const;

  // Return a handle that holds only the host copy or only the GPU copy, so that the other can be
  // freed. If Codec::kAuto chose zstd, ToDevice() compresses the values again without it.
  [[nodiscard]] CompressedBuffer ToHost() const;
  [[nodiscard]] CompressedBuffer ToDevice(std::optional<int> device = {}) const;

  // Compresses values on the current GPU, as Compress() does with Cascaded. Waits for `stream`.
  static CompressedBuffer CompressOnDevice(ByteSpan values, DType dtype,
                                           std::vector<uint64_t> shape,
                                           const CascadedOptions& options, CUstream_st* stream);
  // Calls SyncToDevice(), then decodes as DecompressRange() does, into memory on the buffer's GPU.
  // The decoding is only queued on `stream`.
  void DecompressOnDevice(uint64_t first, std::span<std::byte> out, CUstream_st* stream) const;

 private:
  struct State;

  explicit CompressedBuffer(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace headrace
