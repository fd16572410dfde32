// Stands in for CUDA's header, so that a C++ compiler builds the kernels and the CPU runs them. It
// has only what they use, under CUDA's names. A block's threads are fibers: see block.cc.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <functional>

// NOLINTBEGIN(readability-identifier-naming)
#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __builtin_assume(...)
#define __CUDA_ARCH__ 750

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

struct dim3 {
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr dim3(unsigned across = 1, unsigned down = 1) : x(across), y(down) {}
  unsigned x, y;
};

inline dim3 threadIdx, blockIdx, gridDim;

namespace emulation {

// Waits for the whole warp or block, and returns the values that its threads gave. They stand until
// this thread's next call. Aborts if the threads do not all come to the same `meeting`.
enum class Meeting : uint8_t { kShuffle, kVote, kWarpBarrier, kBlockBarrier };
const uint64_t* Meet(Meeting meeting, uint64_t value);
unsigned BlockSize();

void RunGrid(dim3 blocks, unsigned threads, size_t shared_bytes,
             const std::function<void()>& kernel);

}  // namespace emulation

template <class T>
T __shfl_sync(unsigned /*mask*/, T value, int lane) {
  return static_cast<T>(emulation::Meet(emulation::Meeting::kShuffle, value)[lane & 31]);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, value, static_cast<int>(lane < distance ? lane : lane - distance));
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return __shfl_sync(mask, value, static_cast<int>(threadIdx.x) ^ bits);
}
inline unsigned __ballot_sync(unsigned /*mask*/, bool vote) {
  const uint64_t* votes = emulation::Meet(emulation::Meeting::kVote, vote);
  unsigned ballot = 0;
  for (unsigned lane = 0; lane < 32; ++lane) ballot |= static_cast<unsigned>(votes[lane]) << lane;
  return ballot;
}
inline int __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0; }
inline void __syncwarp() { emulation::Meet(emulation::Meeting::kWarpBarrier, 0); }
inline int __syncthreads_or(bool vote) {
  const uint64_t* votes = emulation::Meet(emulation::Meeting::kBlockBarrier, vote);
  return std::count(votes, votes + emulation::BlockSize(), 1) > 0;
}

// Only one fiber runs at a time.
inline void atomicOr(unsigned* word, unsigned bits) { *word |= bits; }
inline void atomicAnd(unsigned* word, unsigned bits) { *word &= bits; }
inline void atomicMin(unsigned long long* word, unsigned long long value) {
  *word = std::min(*word, value);
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) >> shift % 32);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) << std::min(shift, 32U) >> 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned nibbles) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned picked = 0;
  for (unsigned i = 0; i < 4; ++i)
    picked |= static_cast<unsigned>(bytes >> (nibbles >> 4 * i & 7) * 8 & 255) << 8 * i;
  return picked;
}
inline int __popc(unsigned word) { return std::popcount(word); }
inline int __clz(unsigned word) { return std::countl_zero(word); }
inline int __clzll(uint64_t word) { return std::countl_zero(word); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }
template <class T>
T __ldg(const T* value) {
  return *value;
}
inline void __trap() { std::abort(); }

enum cudaError_t : uint8_t { cudaSuccess };
enum cudaFuncAttribute : uint8_t { cudaFuncAttributeMaxDynamicSharedMemorySize };

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  size_t dynamicSmemBytes;
  struct CUstream_st* stream;
};

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel*, cudaFuncAttribute, int) {
  return cudaSuccess;
}

template <class Kernel, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, Kernel* kernel,
                               const Arguments&... arguments) {
  emulation::RunGrid(config->gridDim, config->blockDim.x, config->dynamicSmemBytes,
                     [&] { kernel(arguments...); });
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming)
