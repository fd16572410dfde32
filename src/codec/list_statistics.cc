#include "codec/list_statistics.h"

#include <algorithm>

#include "codec/run_length.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/list_statistics.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

// Sorts the sample by counting the values below each one. That vectorizes and has no branch to
// mispredict, which at this size beats std::sort several times over.
template <class Key>
void SortAs(uint64_t* sample) {
  constexpr size_t kSize = ListStatistics::kSampleSize;
  constexpr uint64_t kFlip = sizeof(Key) == 8 ? uint64_t{1} << 63 : 0;
  std::array<Key, kSize> keys{};
  for (size_t i = 0; i < kSize; ++i) keys[i] = static_cast<Key>(sample[i] ^ kFlip);
  std::array<Key, kSize> places{};
  for (const Key other : keys) {
    for (size_t i = 0; i < kSize; ++i)
      places[i] = static_cast<Key>(places[i] + (other < keys[i] ? 1 : 0));
  }
  // Equal values share a place, and leave those after it empty.
  std::fill_n(sample, kSize, 0);
  for (size_t i = 0; i < kSize; ++i) sample[places[i]] = static_cast<uint64_t>(keys[i]) ^ kFlip;
  uint64_t last = 0;
  for (size_t i = 0; i < kSize; ++i) sample[i] = last = std::max(last, sample[i]);
}

void SortSampleKernel(uint64_t* sample, unsigned width) {
  if (width < 16) return SortAs<int16_t>(sample);
  if (width < 32) return SortAs<int32_t>(sample);
  SortAs<int64_t>(sample);
}

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HWY_EXPORT(SortSampleKernel);

ListStatistics::ListStatistics(const List& values) : list(values), count(values.count()) {
  VisitUnsigned(list.value_size, [&]<class T>(T) {
    const auto [least, greatest] = FindBounds(list.As<T>(), list.is_signed);
    least_ = least;
    range_ = static_cast<T>(greatest - least);
  });
}

size_t ListStatistics::runs() {
  if (!runs_) {
    runs_ = VisitUnsigned(list.value_size, [&]<class T>(T) { return CountRuns(list.As<T>()); });
  }
  return *runs_;
}

std::span<const uint64_t> ListStatistics::sample() {
  if (!std::exchange(is_sampled_, true)) {
    VisitUnsigned(list.value_size, [&]<class T>(T) {
      const std::span<const T> values = list.As<T>();
      for (size_t i = 0; i < kSampleSize; ++i) {
        sample_[i] = static_cast<T>(values[SamplePlace(i, count)] - least_);
      }
    });
    HWY_DYNAMIC_DISPATCH(SortSampleKernel)(sample_.data(), width());
  }
  return sample_;
}

}  // namespace headrace
#endif
