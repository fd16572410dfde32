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

// The numbers are stored in files: never renumber or reuse one.
enum class Codec : uint8_t {
  kNone = 0,  // the plain values, under checksums
  kAuto = 1,  // for each chunk, the encodings that suit it
  kCascaded = 2,
  kZstd = 3,
};

// "none", "auto", "cascaded" or "zstd".
std::string_view CodecName(Codec codec);
// Throws UsageError for an unknown name.
Codec ParseCodec(std::string_view name);

// Every codec is lossless. To what it cannot shrink it adds a header, and about 10 bytes a chunk.
struct CodecOptions {
  Codec codec = Codec::kAuto;
  CascadedOptions cascaded{};  // for that codec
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
// DataError. With 0 threads, a large array takes the usable cores.
class CompressedBuffer {
 public:
  // `values` are in row-major order and aligned for their dtype. Throws UsageError.
  static CompressedBuffer Compress(ByteSpan values, DType dtype, std::vector<uint64_t> shape,
                                   const CodecOptions& options = {}, unsigned threads = 0);

  // Over what bytes() once gave, with no copy. That memory must stay as it is while the buffer or
  // a handle to it lives; they keep `owner` alive, if there is one. Throws DataError.
  static CompressedBuffer View(ByteSpan bytes, std::shared_ptr<const void> owner = nullptr);

  // Takes exactly one buffer off a stream, be it compressed or plain. Throws DataError.
  static CompressedBuffer Read(std::istream& in);
  // Throws IoError if the stream fails.
  void Write(std::ostream& out) const;

  [[nodiscard]] const BufferDescriptor& descriptor() const;
  // Of values, in all dimensions.
  [[nodiscard]] uint64_t size() const;
  // The serialized form: docs/codec-format.md.
  [[nodiscard]] ByteSpan bytes() const;

  // With bytes of its own.
  [[nodiscard]] CompressedBuffer Copy() const;

  // `out` has the original size and is aligned for the dtype. Throws UsageError.
  void Decompress(std::span<std::byte> out, unsigned threads = 0) const;
  // Fills `out` from value number `first` on, and decodes only their chunks. Throws IndexError.
  void DecompressRange(uint64_t first, std::span<std::byte> out, unsigned threads = 0) const;

  // The bytes lie on the host, on one GPU, or on both, and only they cross the bus: docs/gpu.md.
  // The methods above fetch them to the host when they need them. Those that need a GPU throw
  // cuda::CudaError without one, and take the current one unless told.
  [[nodiscard]] bool is_on_host() const;
  [[nodiscard]] std::optional<int> device() const;

  // Each adds that copy, for all handles, if it is not there. Every chunk is checked as it arrives
  // on a GPU, and one of zstd is a UsageError.
  void SyncToHost() const;
  void SyncToDevice(std::optional<int> device = {}) const;

  // A handle to that copy alone, so that the other can be let go. If auto chose zstd, the one on
  // the GPU is compressed again without it.
  [[nodiscard]] CompressedBuffer ToHost() const;
  [[nodiscard]] CompressedBuffer ToDevice(std::optional<int> device = {}) const;

  // As Compress() with Cascaded, for values on the current GPU. Waits for `stream`.
  static CompressedBuffer CompressOnDevice(ByteSpan values, DType dtype,
                                           std::vector<uint64_t> shape,
                                           const CascadedOptions& options, CUstream_st* stream);
  // As DecompressRange(), after SyncToDevice(), to memory on that GPU. Only queues the work.
  void DecompressOnDevice(uint64_t first, std::span<std::byte> out, CUstream_st* stream) const;

 private:
  struct State;

  explicit CompressedBuffer(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace headrace
