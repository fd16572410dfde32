// Owning device memory, and moving bytes to and from it.
#pragma once

#include <atomic>
#include <optional>
#include <string_view>

#include "cuda/backend.h"

namespace headrace::cuda {

using backend::Lifetime;

// Returns the device number for a name like "cuda:1", the current device for "cuda", and nothing
// for any other name. Throws CudaError if there is no such GPU.
std::optional<int> FindDevice(std::string_view name);
// Returns `device`, or the current device if it is not given. Throws CudaError if there is no such
// GPU.
int FindDevice(std::optional<int> device);

// Makes a device current for as long as it lives.
class OnDevice {
 public:
  explicit OnDevice(int device) : before_(backend::EnterDevice(device)) {}
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice();

 private:
  void* before_;
};

// Owns a block of device memory. The library's own work on it goes to the legacy default stream.
class Memory {
 public:
  // Allocates on the current device. The memory is never null, and is aligned to 256 bytes.
  explicit Memory(uint64_t size, Lifetime lifetime = Lifetime::kShort);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(span_.data);
  }
  [[nodiscard]] Span span() const { return span_; }
  [[nodiscard]] int device() const { return device_; }

  // Notes that other streams may use the memory, so that it is not reused until they are done too.
  void Share() { is_shared_ = true; }

 private:
  int device_;
  Lifetime lifetime_;
  Span span_;
  std::atomic<bool> is_shared_ = false;
};

// Copies `bytes` into new memory on the current device. For short-lived memory it does not wait for
// the GPU, unless that is dozens of copies behind.
std::shared_ptr<Memory> Upload(ByteSpan bytes, Lifetime lifetime = Lifetime::kShort);
// Copies from the current device to the host, and waits for the copy.
void Download(const void* from, std::span<std::byte> to);
// Allocates an array on the current device, with its values uninitialized.
Array NewArray(DType dtype, std::vector<uint64_t> shape);
Array UploadArray(ByteSpan values, DType dtype, std::vector<uint64_t> shape);

}  // namespace headrace::cuda
