// Owning device memory, and moving bytes to and from it.
#pragma once

#include <atomic>
#include <optional>
#include <string_view>

#include "cuda/backend.h"

namespace headrace::cuda {

using backend::Lifetime;

// The number of "cuda:1", or for "cuda" the current device; nothing if `name` is neither. Throws
// CudaError if there is no such GPU.
std::optional<int> FindDevice(std::string_view name);
// The same for a number, or for the current device.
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

// Our own work on it goes to the legacy default stream.
class Memory {
 public:
  // On the current device. It is never null, and is aligned to 256 bytes.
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

  // Work on other streams may use it, so it must not be used again until they are done too.
  void Share() { is_shared_ = true; }

 private:
  int device_;
  Lifetime lifetime_;
  Span span_;
  std::atomic<bool> is_shared_ = false;
};

// These work on the current device.
std::shared_ptr<Memory> Upload(ByteSpan bytes, Lifetime lifetime = Lifetime::kShort);
void Download(const void* from, std::span<std::byte> to);
// Its values are not set.
Array NewArray(DType dtype, std::vector<uint64_t> shape);
Array UploadArray(ByteSpan values, DType dtype, std::vector<uint64_t> shape);

}  // namespace headrace::cuda
