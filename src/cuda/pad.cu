// Makes ragged or masked rows rectangular.
#include "cuda/launch.cuh"
#include "cuda/warp.cuh"

namespace headrace::cuda::backend {
namespace {

constexpr uint32_t kThreads = 256;

__global__ void PadKernel(Padding padding) {
  const uint64_t width = padding.width;
  const uint64_t i = uint64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i >= padding.rows * width) return;
  const uint64_t row = i / width;
  const uint64_t place = i - row * width;
  VisitSize(padding.value_size, [&]<class T>(T) {
    const T* values = static_cast<const T*>(padding.values);
    T& out = static_cast<T*>(padding.to)[i];
    if (padding.offsets == nullptr) {
      out = padding.validity[row] != 0 ? values[i] : static_cast<const T*>(padding.fill_row)[place];
      return;
    }
    const uint64_t start = padding.offsets[row] * padding.item;
    const uint64_t own = padding.offsets[row + 1] * padding.item - start;
    const uint64_t index = padding.left ? place - (width - own) : place;  // wraps within the fill
    out = index < own ? values[start + index] : static_cast<T>(padding.fill_value);
  });
}

}  // namespace

void Pad(const Padding& padding, Stream stream) {
  const auto blocks =
      static_cast<unsigned>((padding.rows * padding.width + kThreads - 1) / kThreads);
  Launch(PadKernel, {blocks, kThreads}, stream, padding);
}

}  // namespace headrace::cuda::backend
