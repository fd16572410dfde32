// Takes the place of src/cuda/runtime.cu: one device, whose memory is the heap and whose work is
// done at once. Each block has just the size asked for, so that ASan sees any access beside it.
#include <cstring>
#include <new>

#include "cuda/launch.cuh"

namespace headrace::cuda::backend {

constexpr std::align_val_t kAlignment{256};

void Require(cudaError_t, const char*) {}
// Few enough to be quick, and still to share a stream.
unsigned BlocksToFill(uint64_t count) { return count < 4 ? 2 : 1; }

int CountDevices() { return 1; }
int CurrentDevice() { return 0; }
void* EnterDevice(int) { return nullptr; }
void LeaveDevice(void*) {}

void* Allocate(uint64_t size, Lifetime) {
  return std::memset(operator new(size, kAlignment), 0xcd, size);
}
void Free(void* memory, Lifetime) { operator delete(memory, kAlignment); }

void Copy(void* to, const void* from, uint64_t size, Stream) {
  if (size > 0) std::memcpy(to, from, size);
}
void Order(Stream, Stream) {}
void WaitForStream(Stream) {}
void WaitForDevice() {}

}  // namespace headrace::cuda::backend
