// The state that the handles of a CompressedBuffer share: its bytes on the host, on a GPU, or on
// both. The bytes never change, so no copy is ever stale.
#pragma once

#include "base/lazy.h"
#include "codec/array_encoder.h"
#include "headrace/compressed_buffer.h"

namespace headrace {

// A buffer's bytes on a GPU. cuda::Resident implements this interface.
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

  // Returns the host's copy, after downloading it from the GPU if there is none yet.
  [[nodiscard]] const std::shared_ptr<const HostCopy>& Host() const;

  // Returns a buffer whose bytes are only on a GPU.
  static CompressedBuffer Holding(BufferDescriptor descriptor,
                                  std::shared_ptr<const DeviceCopy> copy);

  BufferDescriptor descriptor;
  Lazy<std::shared_ptr<const HostCopy>> host;
  Lazy<std::shared_ptr<const DeviceCopy>> device;
};

// Does the work of CompressedBuffer::Compress(), for arguments that have been checked.
CompressedBuffer CompressArray(const ArrayInput& input, std::vector<uint64_t> shape,
                               const CodecOptions& options, unsigned threads);

// Checks the arguments of CompressedBuffer::Compress(), and throws as it does.
void CheckArray(ByteSpan values, DType dtype, std::span<const uint64_t> shape);
// Checks the arguments of CompressedBuffer::DecompressRange(), and throws as it does. Returns how
// many values fit in `out`.
uint64_t CheckRange(const BufferDescriptor& descriptor, uint64_t first, ByteSpan out);

}  // namespace headrace
