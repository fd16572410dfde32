// Stands in for CUDA's header. The copy is made at once, and UBSan checks its alignment.
#pragma once

#include "cuda_runtime.h"

inline void __pipeline_memcpy_async(void* to, const void* from, size_t size) {
  if (size != sizeof(uint4)) std::abort();
  *static_cast<uint4*>(to) = *static_cast<const uint4*>(from);
}
inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t /*pending*/) {}
