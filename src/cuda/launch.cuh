// Checked calls into the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include "cuda/backend.h"

namespace headrace::cuda::backend {

// Throws CudaError unless `result` is success. `doing` names the action, like "copy memory".
void Require(cudaError_t result, const char* doing);

// The shared memory that a block can have on every GPU that we support.
constexpr int kMostSharedBytes = 64 << 10;

struct Grid {
  dim3 blocks;
  unsigned threads;
  unsigned shared_bytes = 0;
};

// Returns how many blocks should share each of `count` buffers, whose sizes only the device knows.
unsigned BlocksToFill(uint64_t count);

template <class... Parameters, class... Arguments>
void Launch(void (*kernel)(Parameters...), const Grid& grid, Stream stream,
            const Arguments&... arguments) {
  if (grid.blocks.x == 0) return;
  if (grid.shared_bytes > 48 << 10) {
    Require(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kMostSharedBytes),
        "give a kernel its shared memory");
  }
  cudaLaunchConfig_t config{};
  config.gridDim = grid.blocks;
  config.blockDim = grid.threads;
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = stream;
  Require(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

}  // namespace headrace::cuda::backend
