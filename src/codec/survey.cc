#include "codec/survey.h"

#include <algorithm>

#include "codec/run_length.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/survey.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

// Counts the values below each one. That vectorizes and has no branch to mispredict, which at this
// size beats std::sort several times over.
void SortSampleKernel(uint64_t* sample) {
  constexpr size_t kSize = Survey::kSampleSize;
  std::array<int64_t, kSize> keys{};
  for (size_t i = 0; i < kSize; ++i) keys[i] = static_cast<int64_t>(sample[i] ^ uint64_t{1} << 63);
  std::array<int64_t, kSize> places{};
  for (const int64_t other : keys) {
    for (size_t i = 0; i < kSize; ++i) places[i] += other < keys[i] ? 1 : 0;
  }
  std::array<uint8_t, kSize> ties{};
  for (size_t i = 0; i < kSize; ++i) {
    sample[places[i] + ties[places[i]]++] = static_cast<uint64_t>(keys[i]) ^ uint64_t { 1 } << 63;
  }
}

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HWY_EXPORT(SortSampleKernel);

Survey::Survey(const List& values) : list(values), count(values.count()) {
  VisitUnsigned(list.value_size, [&]<class T>(T) {
    const auto [least, greatest] = FindBounds(list.As<T>(), list.is_signed);
    least_ = least;
    range_ = static_cast<T>(greatest - least);
  });
}

size_t Survey::runs() {
  if (!runs_) {
    runs_ = VisitUnsigned(list.value_size, [&]<class T>(T) { return CountRuns(list.As<T>()); });
  }
  return *runs_;
}

std::span<const uint64_t> Survey::sample() {
  if (!std::exchange(is_sampled_, true)) {
    VisitUnsigned(list.value_size, [&]<class T>(T) {
      const std::span<const T> values = list.As<T>();
      for (size_t i = 0; i < kSampleSize; ++i) {
        sample_[i] = static_cast<T>(values[SamplePlace(i, count)] - least_);
      }
    });
    HWY_DYNAMIC_DISPATCH(SortSampleKernel)(sample_.data());
  }
  return sample_;
}

}  // namespace headrace
#endif
