#include "cuda/memory.h"

#include <charconv>
#include <map>
#include <mutex>

#include "base/text.h"
#include "column/types.h"

namespace headrace::cuda {
namespace {

// Frees memory that other streams may still be using. Their owners may have destroyed those
// streams, so we cannot wait on them. Instead, blocks are collected, and freed many at a time after
// a wait for the whole device.
void FreeWhenIdle(int device, Span memory) {
  constexpr uint64_t kMostBytes = 256 << 20;
  constexpr size_t kMostBlocks = 4096;
  struct Heap {
    std::vector<void*> blocks;
    uint64_t bytes = 0;
  };
  static std::mutex mutex;
  static auto& heaps = *new std::map<int, Heap>;  // arrays may be dropped during exit
  Heap full;
  {
    const std::lock_guard lock(mutex);
    Heap& heap = heaps[device];
    heap.blocks.push_back(memory.data);
    heap.bytes += memory.size;
    if (heap.bytes < kMostBytes && heap.blocks.size() < kMostBlocks) return;
    std::swap(heap, full);
  }
  backend::WaitForDevice();
  for (void* block : full.blocks) backend::Free(block, Lifetime::kShort);
}

// Calls `call` and ignores a CudaError, for destructors. CUDA fails there once it has shut down, in
// a forked child, or after a fault that the next call will report as well.
template <class Call>
void IgnoreFailure(Call call) noexcept {
  try {
    call();
  } catch (const CudaError&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

bool IsAvailable() {
  try {
    return backend::CountDevices() > 0;
  } catch (const CudaError&) {
    return false;
  }
}

std::optional<int> FindDevice(std::string_view name) {
  if (name == "cuda") return FindDevice(std::nullopt);
  if (!name.starts_with("cuda:")) return std::nullopt;
  int number = 0;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + 5, end, number);
  if (error != std::errc{} || stop != end)
    throw UsageError(fmt::format(R"(a GPU is "cuda" or like "cuda:0", not {})", Quoted(name)));
  return FindDevice(std::optional(number));
}

int FindDevice(std::optional<int> device) {
  const int count = backend::CountDevices();
  if (!device) return backend::CurrentDevice();
  if (*device < 0 || *device >= count) {
    throw CudaError(fmt::format("there is no cuda:{}; this process sees {}", *device,
                                Counted(static_cast<uint64_t>(count), "GPU")));
  }
  return *device;
}

OnDevice::~OnDevice() {
  IgnoreFailure([&] { backend::LeaveDevice(before_); });
}

Memory::Memory(uint64_t size, Lifetime lifetime)
    : device_(backend::CurrentDevice()),
      lifetime_(lifetime),
      span_{backend::Allocate(std::max<uint64_t>(size, 1), lifetime), size} {}

Memory::~Memory() {
  IgnoreFailure([&] {
    const OnDevice on(device_);
    if (is_shared_ && lifetime_ == Lifetime::kShort) return FreeWhenIdle(device_, span_);
    backend::Free(span_.data, lifetime_);
  });
}

std::shared_ptr<Memory> Upload(ByteSpan bytes, Lifetime lifetime) {
  auto memory = std::make_shared<Memory>(bytes.size(), lifetime);
  backend::Copy(memory->data(), bytes.data(), bytes.size(), nullptr);
  if (lifetime == Lifetime::kLong) backend::WaitForStream(nullptr);
  return memory;
}

void Download(const void* from, std::span<std::byte> to) {
  backend::Copy(to.data(), from, to.size(), nullptr);
  backend::WaitForStream(nullptr);
}

Array NewArray(DType dtype, std::vector<uint64_t> shape) {
  uint64_t size = SizeOf(dtype);
  for (const uint64_t length : shape) size *= length;
  auto memory = std::make_shared<Memory>(size);
  return {memory->span(), dtype, std::move(shape), std::move(memory)};
}

Array UploadArray(ByteSpan values, DType dtype, std::vector<uint64_t> shape) {
  auto memory = Upload(values);
  return {memory->span(), dtype, std::move(shape), std::move(memory)};
}

void Array::CopyToHost(std::span<std::byte> out) const {
  if (out.size() != bytes.size) {
    throw UsageError(fmt::format("the output has {} bytes, expected {}", out.size(), bytes.size));
  }
  const OnDevice on(device());
  Download(bytes.data, out);
}

void Array::UseOn(Stream stream) const {
  if (stream == nullptr) return;
  const OnDevice on(device());
  memory->Share();
  backend::Order(nullptr, stream);
}

int Array::device() const {
  if (!memory) throw UsageError("the array has no memory");
  return memory->device();
}

}  // namespace headrace::cuda
