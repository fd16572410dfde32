// Devices, memory and streams. There are no kernels here.
#include <cuda.h>

#include <map>
#include <mutex>
#include <string>

#include "cuda/launch.cuh"

namespace headrace::cuda::backend {
namespace {

// The memory that an idle pool keeps, since getting it back from the system takes milliseconds.
constexpr uint64_t kPoolReserve = uint64_t{1} << 30;

// Returns our own pool for `device`. The default pool's settings belong to the host program.
cudaMemPool_t PoolOf(int device) {
  static std::mutex mutex;
  static auto& pools = *new std::map<int, cudaMemPool_t>;  // threads may outlast exit handlers
  const std::lock_guard lock(mutex);
  cudaMemPool_t& pool = pools[device];
  if (pool != nullptr) return pool;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  Require(cudaMemPoolCreate(&pool, &properties), "make a memory pool");
  uint64_t reserve = kPoolReserve;
  Require(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &reserve),
          "set up a memory pool");
  return pool;
}

// The driver is loaded only when it is first needed, so we cannot link to it.
template <class Function>
Function* DriverFunction(const char* name) {
  void* function = nullptr;
  Require(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault),
          "find a function of the driver");
  return reinterpret_cast<Function*>(function);
}

}  // namespace

void Require(cudaError_t result, const char* doing) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // clears the error, or the program's next check would find it again
  throw CudaError(std::string("CUDA could not ") + doing + ": " + cudaGetErrorString(result));
}

unsigned BlocksToFill(uint64_t count) {
  constexpr uint64_t kBlocks = 4096;  // several times what the largest GPU runs at once
  return static_cast<unsigned>((kBlocks + count - 1) / count);
}

int CountDevices() {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaErrorInsufficientDriver) {
    throw CudaError("no NVIDIA driver was found, or it is too old for CUDA " +
                    std::to_string(CUDART_VERSION / 1000));
  }
  Require(result, "find a GPU");
  return count;
}

int CurrentDevice() {
  int device = 0;
  Require(cudaGetDevice(&device), "tell the current device");
  return device;
}

// Going back with cudaSetDevice() would start up device 0 for a thread that had none, which takes
// hundreds of megabytes there for each rank of a job. So the driver's context is put back instead.
void* EnterDevice(int device) {
  static auto* const kGet = DriverFunction<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  if (kGet(&context) != CUDA_SUCCESS) throw CudaError("CUDA could not tell the current context");
  Require(cudaSetDevice(device), "select a device");
  return context;
}

void LeaveDevice(void* before) {
  if (before == nullptr) return;
  static auto* const kSet = DriverFunction<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  if (kSet(static_cast<CUcontext>(before)) != CUDA_SUCCESS)
    throw CudaError("CUDA could not restore the current context");
}

void* Allocate(uint64_t size, Lifetime lifetime) {
  void* memory = nullptr;
  const cudaError_t result =
      lifetime == Lifetime::kLong
          ? cudaMalloc(&memory, size)
          : cudaMallocFromPoolAsync(&memory, size, PoolOf(CurrentDevice()), nullptr);
  if (result != cudaSuccess)
    Require(result, ("allocate " + std::to_string(size) + " bytes").c_str());
  return memory;
}

void Free(void* memory, Lifetime lifetime) {
  if (lifetime == Lifetime::kLong) WaitForDevice();
  Require(lifetime == Lifetime::kLong ? cudaFree(memory) : cudaFreeAsync(memory, nullptr),
          "free memory");
}

std::byte* AllocatePinned(uint64_t size) {
  void* memory = nullptr;
  Require(cudaHostAlloc(&memory, size, cudaHostAllocDefault), "allocate page-locked memory");
  return static_cast<std::byte*>(memory);
}

Event NewEvent() {
  cudaEvent_t event = nullptr;
  Require(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "make an event");
  return event;
}

void Record(Event event) {
  Require(cudaEventRecord(static_cast<cudaEvent_t>(event), nullptr), "record an event");
}

void WaitForEvent(Event event) {
  Require(cudaEventSynchronize(static_cast<cudaEvent_t>(event)), "finish a copy");
}

void Copy(void* to, const void* from, uint64_t size, Stream stream) {
  if (size > 0) Require(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream), "copy memory");
}

void Order(Stream working, Stream waiting) {
  const auto event = static_cast<cudaEvent_t>(NewEvent());
  cudaError_t result = cudaEventRecord(event, working);
  if (result == cudaSuccess) result = cudaStreamWaitEvent(waiting, event);
  Require(cudaEventDestroy(event), "destroy an event");
  Require(result, "make a stream wait");
}

void WaitForStream(Stream stream) { Require(cudaStreamSynchronize(stream), "finish its work"); }
void WaitForDevice() { Require(cudaDeviceSynchronize(), "finish its work"); }

}  // namespace headrace::cuda::backend
