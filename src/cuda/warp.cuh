// What the 32 lanes of a warp do together. All of them must make each call.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <type_traits>

// Inlining keeps it known that a pointer is to shared memory, which makes its loads much cheaper.
#define HEADRACE_DEVICE __device__ __forceinline__

namespace headrace::cuda {

constexpr uint32_t kWarpSize = 32;
constexpr uint32_t kAllLanes = 0xffffffff;

// A block's dynamic shared memory.
extern __shared__ uint4 shared_memory[];

// The type in which a register holds a `T`. Bits above the size of `T` mean nothing.
template <class T>
using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

// Rounds `size` up to a `multiple`, which must be a power of two.
template <class N>
constexpr N RoundUp(N size, uint32_t multiple) {
  return (size + multiple - 1) & ~N{multiple - 1};
}

// Returns a word whose lowest `bits` bits, from 0 to 32, are set.
HEADRACE_DEVICE uint32_t LowMask(uint32_t bits) { return __funnelshift_lc(~0U, 0, bits); }

// Tells the compiler that a pointer is not to shared memory, so that it may reorder the two kinds
// of access.
template <class T>
HEADRACE_DEVICE T* InDeviceMemory(void* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return static_cast<T*>(pointer);
}

HEADRACE_DEVICE uint32_t Lane() { return threadIdx.x % kWarpSize; }

template <class W>
HEADRACE_DEVICE W FromLane(W value, uint32_t lane) {
  return __shfl_sync(kAllLanes, value, static_cast<int>(lane));
}

HEADRACE_DEVICE bool AnyLane(bool is_true) { return __any_sync(kAllLanes, is_true) != 0; }

// Returns the sum of this lane's value and those of the lanes before it.
template <class W>
HEADRACE_DEVICE W RunningSum(W value) {
#pragma unroll
  for (uint32_t distance = 1; distance < kWarpSize; distance *= 2) {
    const W earlier = __shfl_up_sync(kAllLanes, value, distance);
    if (Lane() >= distance) value += earlier;
  }
  return value;
}

template <class W, class Combine>
HEADRACE_DEVICE W Reduce(W value, Combine combine) {
#pragma unroll
  for (int distance = 1; distance < int{kWarpSize}; distance *= 2) {
    value = combine(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
}

HEADRACE_DEVICE uint32_t SumOfLanes(uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kAllLanes, value);
#else
  return Reduce(value, [](uint32_t a, uint32_t b) { return a + b; });
#endif
}

HEADRACE_DEVICE uint32_t XorOfLanes(uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_xor_sync(kAllLanes, value);
#else
  return Reduce(value, [](uint32_t a, uint32_t b) { return a ^ b; });
#endif
}

// Calls `visit` with a zero of the unsigned type that has `size` bytes.
template <class Visit>
HEADRACE_DEVICE auto VisitSize(uint32_t size, Visit visit) {
  if (size == 4) return visit(uint32_t{});
  if (size == 8) return visit(uint64_t{});
  if (size == 2) return visit(uint16_t{});
  return visit(uint8_t{});
}

}  // namespace headrace::cuda
