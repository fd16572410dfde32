// Weights and embeddings: the sign and mantissa are noise and stay as they are, but the exponents
// lie close together.
#include <bit>

#include "codec/decoder.h"
#include "codec/dispatch.h"
#include "codec/list_statistics.h"
#include "codec/planner.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/encodings/exponent.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

template <class T>
void SplitKernel(const T* values, size_t count, unsigned width, T* HWY_RESTRICT highs,
                 T* HWY_RESTRICT lows) {
  const auto mask = static_cast<T>(LowBits(width));
  for (size_t i = 0; i < count; ++i) {
    const T rotated = std::rotl(values[i], 1);
    highs[i] = static_cast<T>(rotated >> width);
    lows[i] = rotated & mask;
  }
}

template <class T>
void JoinKernel(const T* lows, size_t count, unsigned width, T* HWY_RESTRICT highs) {
  for (size_t i = 0; i < count; ++i) {
    highs[i] = std::rotr(static_cast<T>(static_cast<T>(highs[i] << width) | lows[i]), 1);
  }
}

HEADRACE_EACH_WIDTH(SplitKernel);
HEADRACE_EACH_WIDTH(JoinKernel);

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {
namespace {

HEADRACE_EXPORT_EACH_WIDTH(SplitKernel)
HEADRACE_EXPORT_EACH_WIDTH(JoinKernel)

Plan PlanExponent(ListStatistics& stats, EncodingSet allowed, uint64_t to_beat, Planner& planner) {
  const unsigned width = planner.mantissa_bits + 1;
  const size_t size = PackedSize(stats.count, width);
  if (8 * size >= to_beat) return {};
  return VisitUnsigned(stats.list.value_size, [&]<class T>(T) {
    const std::span<T> highs = planner.scratch.Take<T>(stats.count);
    const std::span<T> lows = planner.scratch.Take<T>(stats.count);
    BestSplitKernel<T>()(stats.list.As<T>().data(), stats.count, width, highs.data(), lows.data());
    return LayerPlan(
        EncodingId::kExponent, 8 + 8 * size,
        [lows, width, size](Buffer& out) {
          out.AppendValue(static_cast<uint8_t>(width));
          PackBits<T>(lows, {0, width}, out.Extend(size));
        },
        Lists(planner.Best(List::Of(highs), allowed & (kLeaves | SetOf({EncodingId::kPatched})))));
  });
}

void DecodeExponent(ListDecoder& decoder, const ListSlice& part) {
  VisitUnsigned(part.value_size, [&]<class T>(T) {
    const unsigned width = decoder.Width(1, 8 * sizeof(T) - 1);
    const ByteSpan codes = decoder.in.Take(PackedSize(part.count, width), "a list of mantissas");
    const std::span<T> lows = decoder.scratch.Take<T>(part.wanted.size());
    UnpackBits<T>(codes, {0, width}, part.wanted.begin, lows);
    decoder.Inner(part);
    BestJoinKernel<T>()(lows.data(), lows.size(), width, part.As<T>().data());
  });
}

}  // namespace

const Encoding kExponentEncoding{EncodingId::kExponent, "exponent", 2, PlanExponent,
                                 DecodeExponent};

}  // namespace headrace
#endif
