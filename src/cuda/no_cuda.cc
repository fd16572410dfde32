// The backend of a build without nvcc.
#include "cuda/backend.h"

namespace headrace::cuda::backend {
namespace {

[[noreturn]] void Refuse() {
  throw CudaError("headrace was built without CUDA; build it again with nvcc on the PATH");
}

}  // namespace

int CountDevices() { Refuse(); }
int CurrentDevice() { Refuse(); }
void* EnterDevice(int) { Refuse(); }
void LeaveDevice(void*) { Refuse(); }
void* Allocate(uint64_t, Lifetime) { Refuse(); }
void Free(void*, Lifetime) { Refuse(); }
std::byte* AllocatePinned(uint64_t) { Refuse(); }
Event NewEvent() { Refuse(); }
void Record(Event) { Refuse(); }
void WaitForEvent(Event) { Refuse(); }
void Copy(void*, const void*, uint64_t, Stream) { Refuse(); }
void Order(Stream, Stream) { Refuse(); }
void WaitForStream(Stream) { Refuse(); }
void WaitForDevice() { Refuse(); }
void Compress(const Span*, const Span*, BatchResult*, size_t, const BatchOptions&, Stream) {
  Refuse();
}
void ReadHeaders(const Span*, const Span*, BatchResult*, size_t, StreamFormat, Stream) { Refuse(); }
void Decompress(const Span*, const Span*, BatchResult*, size_t, const DecompressOptions&, Stream) {
  Refuse();
}
void DecodeSlices(const ChunkSlice*, uint64_t, Stream) { Refuse(); }
void DecodeRange(const ChunkTable&, const ChunkTable*, uint64_t, uint64_t, void*, Stream) {
  Refuse();
}
void Check(const ChunkTable*, uint64_t, void*, uint64_t*, Stream) { Refuse(); }
void Pad(const Padding&, Stream) { Refuse(); }

}  // namespace headrace::cuda::backend
