// What the handles of a CompressedBuffer share: its bytes on the host, on a GPU, or on both. The
// bytes never change, so a copy that is there is current.
#pragma once

#include "base/lazy.h"
#include "codec/array_encoder.h"
#include "headrace/compressed_buffer.h"

namespace headrace {

// src/cuda implements this.
class DeviceCopy {
 public:
  virtual ~DeviceCopy() = default;

  [[nodiscard]] virtual int device() const = 0;
  [[nodiscard]] virtual Buffer Download() const = 0;
  [[nodiscard]] virtual std::shared_ptr<const DeviceCopy> Copy() const = 0;
};

struct HostCopy;

struct CompressedBuffer::State {
  explicit State(BufferDescriptor described) : descriptor(std::move(described)) {}

  // Downloads it if it is not there.
  [[nodiscard]] const std::shared_ptr<const HostCopy>& Host() const;

  static CompressedBuffer Holding(BufferDescriptor descriptor,
                                  std::shared_ptr<const DeviceCopy> copy);

  BufferDescriptor descriptor;
  Lazy<std::shared_ptr<const HostCopy>> host;
  Lazy<std::shared_ptr<const DeviceCopy>> device;
};

// Compress(), for arguments that have been checked.
CompressedBuffer CompressArray(const ArrayInput& input, std::vector<uint64_t> shape,
                               const CodecOptions& options, unsigned threads);

// These throw as Compress() and DecompressRange() do. The second returns how many values fit `out`.
void CheckArray(ByteSpan values, DType dtype, std::span<const uint64_t> shape);
uint64_t CheckRange(const BufferDescriptor& descriptor, uint64_t first, ByteSpan out);

}  // namespace headrace
