// Takes the place of src/cuda/runtime.cu: one device, whose memory is the heap and whose work is
// done at once. Each block has just the size asked for, so that ASan sees any access beside it.
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <utility>

#include "calls.h"
#include "cuda/launch.cuh"

namespace {

struct Runtime {
  std::mutex mutex;
  emulation::Calls calls;
  std::map<const void*, const void*> blocks;  // the end of each, on the device or page-locked

  [[nodiscard]] bool Knows(const void* address) const {
    const auto after = blocks.upper_bound(address);
    return after != blocks.begin() && address < std::prev(after)->second;
  }
};

Runtime& runtime = *new Runtime;

// Notes a call, and holds the runtime for it.
std::unique_lock<std::mutex> Call() {
  std::unique_lock lock(runtime.mutex);
  runtime.calls.threads.insert(std::this_thread::get_id());
  return lock;
}

}  // namespace

emulation::Calls emulation::TakeCalls() {
  const std::lock_guard lock(runtime.mutex);
  return std::exchange(runtime.calls, {});
}

namespace headrace::cuda::backend {

constexpr std::align_val_t kAlignment{256};

void Require(cudaError_t, const char*) { Call(); }
// Few enough to be quick, and still to share a stream.
unsigned BlocksToFill(uint64_t count) { return count < 4 ? 2 : 1; }

int CountDevices() { return 1; }
int CurrentDevice() { return 0; }
void* EnterDevice(int) {
  Call();
  return nullptr;
}
void LeaveDevice(void*) {}

void* Allocate(uint64_t size, Lifetime) {
  const auto call = Call();
  auto* memory = static_cast<std::byte*>(operator new(size, kAlignment));
  runtime.blocks[memory] = memory + size;
  return std::memset(memory, 0xcd, size);
}

void Free(void* memory, Lifetime) {
  const auto call = Call();
  ++runtime.calls.frees;
  runtime.blocks.erase(memory);
  operator delete(memory, kAlignment);
}

std::byte* AllocatePinned(uint64_t size) {
  return static_cast<std::byte*>(Allocate(size, Lifetime::kLong));
}

Event NewEvent() { return nullptr; }
void Record(Event) { Call(); }
void WaitForEvent(Event) { Call(); }

void Copy(void* to, const void* from, uint64_t size, Stream) {
  if (size == 0) return;
  const auto call = Call();
  if (!runtime.Knows(from)) ++runtime.calls.pageable_uploads;
  std::memcpy(to, from, size);
}

void Order(Stream, Stream) { Call(); }
void WaitForStream(Stream) { Call(); }

void WaitForDevice() {
  const auto call = Call();
  ++runtime.calls.device_waits;
}

}  // namespace headrace::cuda::backend
