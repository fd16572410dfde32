#include "base/bulk_append.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/bulk_append.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Copies with non-temporal stores. `to` and `size` must be multiples of a cache line.
void StreamLinesKernel(const std::byte* from, size_t size, std::byte* to) {
  const hn::ScalableTag<uint8_t> d;
  for (size_t i = 0; i < size; i += hn::Lanes(d)) {
    hn::Stream(hn::LoadU(d, reinterpret_cast<const uint8_t*>(from + i)), d,
               reinterpret_cast<uint8_t*>(to + i));
  }
  hwy::FlushStream();
}

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HWY_EXPORT(StreamLinesKernel);

void AppendUncached(ByteSpan bytes, Buffer& out) {
  constexpr size_t kLine = Buffer::kAlignment;
  const size_t lead = std::min(bytes.size(), (0 - out.size()) % kLine);
  const size_t lines = (bytes.size() - lead) / kLine * kLine;
  std::byte* to = out.Extend(bytes.size());
  __builtin_prefetch(to + lead + lines, 1);  // the last line is written as usual
  std::ranges::copy(bytes.first(lead), to);
  HWY_DYNAMIC_DISPATCH(StreamLinesKernel)(bytes.data() + lead, lines, to + lead);
  std::ranges::copy(bytes.subspan(lead + lines), to + lead + lines);
}

}  // namespace headrace
#endif
