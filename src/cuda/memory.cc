#include "cuda/memory.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <mutex>

#include "base/text.h"
#include "column/types.h"

namespace headrace::cuda {
namespace {

// Returns the one T of a device. It is never destroyed, since arrays may be dropped during exit.
template <class T>
T& OfDevice(int device) {
  static std::mutex mutex;
  static auto& each = *new std::map<int, T>;
  const std::lock_guard lock(mutex);
  return each[device];
}

// The short-lived memory of one device whose owners are gone. An owner may go on any thread and at
// any moment, even while the program captures a CUDA graph, which a call into CUDA would break. So
// the memory is freed later, when the program asks us for more.
class Dropped {
 public:
  static constexpr uint64_t kMostBytes = 256 << 20;

  void Add(Span memory, bool is_shared) {
    const std::lock_guard lock(mutex_);
    (is_shared ? shared_ : own_).push_back(memory.data);
    if (is_shared) shared_bytes_ += memory.size;
  }

  // Other streams may still be using shared memory. We do not know them, so only a wait for the
  // whole device makes it safe to free. Unless `all` is set, that is put off until there is much.
  void Free(bool all) {
    constexpr size_t kMostBlocks = 4096;
    std::unique_lock lock(mutex_);
    std::vector<void*> blocks = std::exchange(own_, {});
    const bool waits =
        !shared_.empty() && (all || shared_bytes_ >= kMostBytes || shared_.size() >= kMostBlocks);
    if (waits) {
      std::ranges::copy(std::exchange(shared_, {}), std::back_inserter(blocks));
      shared_bytes_ = 0;
    }
    lock.unlock();
    if (waits) backend::WaitForDevice();
    for (void* block : blocks) backend::Free(block, Lifetime::kShort);
  }

 private:
  std::mutex mutex_;
  std::vector<void*> own_;
  std::vector<void*> shared_;
  uint64_t shared_bytes_ = 0;
};

// A ring of page-locked buffers through which uploads go. A copy from pageable memory can block the
// host until the kernels before it in the stream have run.
class Staging {
 public:
  void Send(ByteSpan bytes, std::byte* to) {
    const std::lock_guard lock(mutex_);
    if (memory_ == nullptr) {
      std::ranges::generate(copied_, backend::NewEvent);
      memory_ = backend::AllocatePinned(kSlots * kSlotBytes);
    }
    for (size_t done = 0; done < bytes.size(); done += kSlotBytes, next_ = (next_ + 1) % kSlots) {
      const size_t size = std::min(kSlotBytes, bytes.size() - done);
      std::byte* slot = memory_ + next_ * kSlotBytes;
      backend::WaitForEvent(copied_[next_]);
      std::memcpy(slot, bytes.data() + done, size);
      backend::Copy(to + done, slot, size, nullptr);
      backend::Record(copied_[next_]);
    }
  }

 private:
  static constexpr size_t kSlots = 64;
  static constexpr size_t kSlotBytes = 512 << 10;

  std::mutex mutex_;
  std::byte* memory_ = nullptr;
  std::array<backend::Event, kSlots> copied_{};
  size_t next_ = 0;
};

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
    : device_(backend::CurrentDevice()), lifetime_(lifetime) {
  OfDevice<Dropped>(device_).Free(/*all=*/lifetime == Lifetime::kLong);
  span_ = {backend::Allocate(std::max<uint64_t>(size, 1), lifetime), size};
}

// A program that drops a cache, a buffer or a huge array expects to have the memory back at once.
Memory::~Memory() {
  auto& dropped = OfDevice<Dropped>(device_);
  if (lifetime_ == Lifetime::kShort) {
    dropped.Add(span_, is_shared_);
    if (span_.size < Dropped::kMostBytes) return;
  }
  IgnoreFailure([&] {
    const OnDevice on(device_);
    dropped.Free(/*all=*/true);
    if (lifetime_ == Lifetime::kLong) backend::Free(span_.data, lifetime_);
  });
}

std::shared_ptr<Memory> Upload(ByteSpan bytes, Lifetime lifetime) {
  auto memory = std::make_shared<Memory>(bytes.size(), lifetime);
  if (lifetime == Lifetime::kShort) {
    OfDevice<Staging>(memory->device()).Send(bytes, memory->data());
  } else {
    backend::Copy(memory->data(), bytes.data(), bytes.size(), nullptr);
    backend::WaitForStream(nullptr);
  }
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
