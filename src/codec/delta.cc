#include "codec/delta.h"

#include "codec/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/delta.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

#include "base/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

template <class T>
void DeltaEncodeKernel(const T* values, size_t count, T* deltas) {
  const Tag<T> d;
  size_t i = 0;
  for (; i + kLanes<T> < count; i += kLanes<T>) {
    hn::StoreU(hn::Sub(hn::LoadU(d, values + i + 1), hn::LoadU(d, values + i)), d, deltas + i);
  }
  for (; i + 1 < count; ++i) deltas[i] = static_cast<T>(values[i + 1] - values[i]);
}

template <class T>
void DeltaDecodeKernel(T* values, size_t count) {
  T sum = 0;
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  // Each vector is summed alone, so one addition is all that waits for the vector before.
  const Tag<T> d;
  auto carry = hn::Zero(d);
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    const auto sums = RunningSums(hn::LoadU(d, values + i));
    hn::StoreU(hn::Add(sums, carry), d, values + i);
    carry = hn::Add(carry, LastLane(sums));
  }
  sum = hn::GetLane(carry);
#endif
  for (; i < count; ++i) values[i] = sum = static_cast<T>(sum + values[i]);
}

HEADRACE_EACH_WIDTH(DeltaEncodeKernel);
HEADRACE_EACH_WIDTH(DeltaDecodeKernel);

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HEADRACE_EXPORT_EACH_WIDTH(DeltaEncodeKernel)
HEADRACE_EXPORT_EACH_WIDTH(DeltaDecodeKernel)

template <class T>
void DeltaEncode(std::span<const T> values, T* deltas) {
  BestDeltaEncodeKernel<T>()(values.data(), values.size(), deltas);
}

template <class T>
void DeltaDecode(std::span<T> values) {
  BestDeltaDecodeKernel<T>()(values.data(), values.size());
}

#define HEADRACE_INSTANTIATE(T)                      \
  template void DeltaEncode(std::span<const T>, T*); \
  template void DeltaDecode(std::span<T>);
HEADRACE_FOR_EACH_UNSIGNED(HEADRACE_INSTANTIATE)

}  // namespace headrace
#endif
