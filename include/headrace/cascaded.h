// The Cascaded codec on many buffers at once, in our own format or in nvCOMP 2.2's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "headrace/buffer.h"
#include "headrace/schema.h"

namespace headrace {

// nvCOMP's options, with its defaults; its fifth option, the type, comes with the values. Layer i
// is a run-length step if i < num_rles, then a delta step if i < num_deltas.
struct CascadedOptions {
  size_t chunk_size = 4096;  // in bytes: a multiple of 8 from 512 to 16,384
  unsigned num_rles = 2;     // at most 7
  unsigned num_deltas = 1;   // at most 7
  bool use_bp = true;        // bit-pack what the layers leave

  bool operator==(const CascadedOptions&) const = default;
};

enum class StreamFormat : uint8_t {
  kHeadrace,  // the bytes of a one-dimensional CompressedBuffer
  kNvcomp22,  // no checksum, integers only, chunks of 4,096 bytes, and under 4 GiB
};

// The outcome for one buffer of a batch.
enum class Status : uint8_t {
  kOk,
  kRaggedLength,  // the input is not a whole number of values
  kTooLarge,      // the input is too large for the stream format
  kOutputTooSmall,
  kDamaged,
  kMisaligned,   // values must lie at a multiple of their size
  kUnsupported,  // a valid stream, in an encoding that this device does not decode
};

std::string_view ToString(Status status);

struct BatchResult {
  uint64_t size = 0;  // in bytes; 0 unless the status is kOk
  Status status = Status::kOk;
};

struct BatchOptions {
  StreamFormat format = StreamFormat::kHeadrace;
  DType type = DType::kInt32;  // floats are compressed as their bit patterns
  CascadedOptions cascaded{};
};

// The functions below throw UsageError for options that the format cannot honour, or for lists of
// unequal length. A failure in one buffer only sets its status, and leaves its output unspecified.
// With `threads` = 0 they use all the usable cores.

// Returns an upper bound on the compressed size of any input of `input_size` bytes.
uint64_t MaxCompressedSize(uint64_t input_size, const BatchOptions& options);

std::vector<BatchResult> CompressBatch(std::span<const ByteSpan> inputs,
                                       std::span<const std::span<std::byte>> outputs,
                                       const BatchOptions& options, unsigned threads = 0);

// Returns the decompressed size of each stream. Reads only the headers.
std::vector<BatchResult> DecompressedSizes(std::span<const ByteSpan> streams, StreamFormat format);

// Decompresses each stream, using the type and options stored in it. Safe on arbitrary bytes.
std::vector<BatchResult> DecompressBatch(std::span<const ByteSpan> streams,
                                         std::span<const std::span<std::byte>> outputs,
                                         StreamFormat format, unsigned threads = 0);

}  // namespace headrace
