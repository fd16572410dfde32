#include "image/kernels.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

#include "base/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

constexpr int32_t kHalfLevel = 1 << (Filter::kFractionBits - 1);

#if HWY_TARGET == HWY_SCALAR

HWY_INLINE uint8_t Level(int32_t sum) {
  return static_cast<uint8_t>(std::clamp((sum + kHalfLevel) >> Filter::kFractionBits, 0, 255));
}

void ResizeRowsKernel(RgbView from, const Filter& filter, uint8_t* to, size_t stride) {
  for (uint64_t y = 0; y < from.size.height; ++y) {
    for (size_t i = 0; i < 3 * filter.length; ++i) {
      const uint8_t* values = from.Row(y) + 3 * size_t{filter.starts[i / 3]} + i % 3;
      const int16_t* weights = &filter.weights[i / 3 * filter.taps];
      int32_t sum = 0;
      for (size_t tap = 0; tap < filter.used_taps; ++tap) sum += weights[tap] * values[3 * tap];
      to[y * stride + i] = Level(sum);
    }
  }
}

void BlendRowsKernel(RgbView from, const Filter& filter, size_t y, uint8_t* to) {
  const int16_t* weights = &filter.weights[y * filter.taps];
  for (size_t i = 0; i < 3 * from.size.width; ++i) {
    int32_t sum = 0;
    for (size_t tap = 0; tap < filter.used_taps; ++tap)
      sum += weights[tap] * from.Row(filter.starts[y] + tap)[i];
    to[i] = Level(sum);
  }
}

#else

// In each 32-bit lane, a weighted sum of pixel values that are given two at a time.
template <class D>
class WeightedSums {
 public:
  // An implicit constructor would not be compiled for the target.
  HWY_INLINE WeightedSums() : first_(hn::Zero(D())), second_(hn::Zero(D())) {}

  // Each lane of `pairs` holds two 16-bit values, for `weights[0]` and `weights[1]`.
  template <class V>
  HWY_INLINE void Add(V pairs, const int16_t* weights) {
    const hn::Repartition<int16_t, D> halves;
    const auto both = hn::Set(D(), Load<int32_t>(reinterpret_cast<const std::byte*>(weights)));
    first_ = hn::ReorderWidenMulAccumulate(D(), hn::BitCast(halves, pairs),
                                           hn::BitCast(halves, both), first_, second_);
  }

  // Returns each sum rounded to a level from 0 to 255.
  [[nodiscard]] HWY_INLINE hn::Vec<D> Levels() const {
    const auto sums =
        hn::Add(hn::RearrangeToOddPlusEven(first_, second_), hn::Set(D(), kHalfLevel));
    return hn::Min(hn::Max(hn::ShiftRight<Filter::kFractionBits>(sums), hn::Zero(D())),
                   hn::Set(D(), 255));
  }

 private:
  hn::Vec<D> first_;
  hn::Vec<D> second_;
};

// Each 16-byte block of a vector works on a row of its own, with a lane for each channel.
template <size_t kTaps>  // 0 for any number
HWY_INLINE void ResizeRowsWith(RgbView from, const Filter& filter, uint8_t* to, size_t stride) {
  constexpr uint8_t kNo = 0x80;  // a shuffle gives 0 for this
  alignas(16) static constexpr uint8_t kPairs[2][16] = {
      {0, kNo, 3, kNo, 1, kNo, 4, kNo, 2, kNo, 5, kNo, kNo, kNo, kNo, kNo},
      {6, kNo, 9, kNo, 7, kNo, 10, kNo, 8, kNo, 11, kNo, kNo, kNo, kNo, kNo}};
  // Byte j of each channel's lane holds pixel j. This puts the four pixels in order.
  alignas(16) static constexpr uint8_t kInOrder[16] = {0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11};
  const Tag<uint8_t> d;
  const auto first_pair = hn::LoadDup128(d, kPairs[0]);
  const auto second_pair = hn::LoadDup128(d, kPairs[1]);
  const auto in_order = hn::LoadDup128(d, kInOrder);
  const size_t taps = kTaps > 0 ? kTaps : filter.taps;
  const uint32_t* const starts = filter.starts.data();
  const int16_t* const weights = filter.weights.data();
  const size_t length = filter.starts.size();
  constexpr size_t kRows = kLanes<uint8_t> / 16;
  for (uint64_t y = 0; y < from.size.height; y += kRows, to += kRows * stride) {
    const uint8_t* const upper = from.Row(y);
    const uint8_t* const lower = from.Row(std::min(y + 1, from.size.height - 1));
    const auto pixel = [&](size_t x) HWY_ATTR {
      WeightedSums<Tag<int32_t> > sums;
      for (size_t tap = 0; tap < taps; tap += 4) {
        const size_t at = 3 * (starts[x] + tap);
        const auto four = LoadBlocks(d, upper + at, lower + at);
        sums.Add(hn::TableLookupBytesOr0(four, first_pair), weights + x * taps + tap);
        sums.Add(hn::TableLookupBytesOr0(four, second_pair), weights + x * taps + tap + 2);
      }
      return sums.Levels();
    };
    for (size_t x = 0; x < length; x += 4) {
      const auto four =
          hn::Or(hn::Or(pixel(x), hn::ShiftLeft<8>(pixel(x + 1))),
                 hn::Or(hn::ShiftLeft<16>(pixel(x + 2)), hn::ShiftLeft<24>(pixel(x + 3))));
      const auto bytes = hn::TableLookupBytes(hn::BitCast(d, four), in_order);
      const hn::Full128<uint8_t> block;
#if HWY_MAX_BYTES == 16
      hn::StoreU(bytes, block, to + 3 * x);
#else
      hn::StoreU(hn::LowerHalf(block, bytes), block, to + 3 * x);
      hn::StoreU(hn::UpperHalf(block, bytes), block, to + stride + 3 * x);
#endif
    }
  }
}

void ResizeRowsKernel(RgbView from, const Filter& filter, uint8_t* to, size_t stride) {
  // Four taps serve a bilinear filter that shrinks by up to a half, which is most crops.
  if (filter.taps == 4) return ResizeRowsWith<4>(from, filter, to, stride);
  ResizeRowsWith<0>(from, filter, to, stride);
}

// Each 32-bit lane holds four bytes of a row, which are summed apart and then put together again.
void BlendRowsKernel(RgbView from, const Filter& filter, size_t y, uint8_t* to) {
  using Wide = hn::ScalableTag<int32_t>;
  const hn::ScalableTag<uint8_t> d;
  const hn::ScalableTag<uint16_t> halves;
  const hn::ScalableTag<uint32_t> words;
  const auto low_bytes = hn::Set(halves, 0xff);
  const int16_t* const weights = &filter.weights[y * filter.taps];
  const size_t taps = filter.used_taps;
  const uint8_t* const first = from.Row(filter.starts[y]);
  for (size_t i = 0; i < 3 * from.size.width; i += hn::Lanes(d)) {
    WeightedSums<Wide> sums[4];
    for (size_t tap = 0; tap < taps; tap += 2) {
      const auto upper = hn::BitCast(words, hn::LoadU(d, first + tap * from.stride + i));
      const auto lower =
          hn::BitCast(words, hn::LoadU(d, first + std::min(tap + 1, taps - 1) * from.stride + i));
      const auto front =
          hn::OddEven(hn::BitCast(halves, hn::ShiftLeft<16>(lower)), hn::BitCast(halves, upper));
      const auto back =
          hn::OddEven(hn::BitCast(halves, lower), hn::BitCast(halves, hn::ShiftRight<16>(upper)));
      sums[0].Add(hn::And(front, low_bytes), weights + tap);
      sums[1].Add(hn::ShiftRight<8>(front), weights + tap);
      sums[2].Add(hn::And(back, low_bytes), weights + tap);
      sums[3].Add(hn::ShiftRight<8>(back), weights + tap);
    }
    const auto levels =
        hn::Or(hn::Or(sums[0].Levels(), hn::ShiftLeft<8>(sums[1].Levels())),
               hn::Or(hn::ShiftLeft<16>(sums[2].Levels()), hn::ShiftLeft<24>(sums[3].Levels())));
    hn::StoreU(hn::BitCast(d, levels), d, to + i);
  }
}

#endif

void SplitChannelsKernel(const uint8_t* pixels, size_t count, std::array<uint8_t*, 3> planes) {
  const hn::CappedTag<uint8_t, 16> d;  // three wider vectors would read past the slack
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    hn::Vec<decltype(d)> red;
    hn::Vec<decltype(d)> green;
    hn::Vec<decltype(d)> blue;
    hn::LoadInterleaved3(d, pixels + 3 * i, red, green, blue);
    hn::StoreU(red, d, planes[0] + i);
    hn::StoreU(green, d, planes[1] + i);
    hn::StoreU(blue, d, planes[2] + i);
  }
}

// Returns the bits of the nearest float16 or bfloat16, with ties going to the even one. Highway's
// own conversions cut the fraction off on some targets.
template <DType kDType, class V>
HWY_INLINE auto RoundedBits(V values) {
  const hn::DFromV<V> floats;
  const hn::RebindToUnsigned<decltype(floats)> d;
  constexpr int kDropped = kDType == DType::kBFloat16 ? 16 : 13;
  const auto round = [&](auto bits) HWY_ATTR {
    const auto odd = hn::And(hn::ShiftRight<kDropped>(bits), hn::Set(d, 1));
    return hn::ShiftRight<kDropped>(
        hn::Add(bits, hn::Add(odd, hn::Set(d, (1 << (kDropped - 1)) - 1))));
  };
  if constexpr (kDType == DType::kBFloat16) {
    return round(hn::BitCast(d, values));
  } else {
    constexpr uint32_t kBiasChange = (127 - 15) << 23;
    const V size = hn::Min(hn::Abs(values), hn::Set(floats, 65536));  // which becomes infinity
    const auto normal = round(hn::Sub(hn::BitCast(d, size), hn::Set(d, kBiasChange)));
    // Adding one half leaves a subnormal's rounded fraction in the lowest bits.
    const V half = hn::Set(floats, 0.5F);
    const auto subnormal = hn::Sub(hn::BitCast(d, hn::Add(size, half)), hn::BitCast(d, half));
    const auto is_subnormal = hn::RebindMask(d, hn::Lt(size, hn::Set(floats, 0x1p-14F)));
    const auto sign = hn::ShiftLeft<15>(hn::ShiftRight<31>(hn::BitCast(d, values)));
    return hn::Or(sign, hn::IfThenElse(is_subnormal, subnormal, normal));
  }
}

template <DType kDType>
HWY_INLINE void NormalizeTo(const uint8_t* bytes, size_t count, const Normalization& how,
                            std::byte* to) {
  using Out = std::conditional_t<kDType == DType::kFloat32, float, uint16_t>;
  const hn::ScalableTag<float> d;
  const hn::RebindToSigned<decltype(d)> integers;
  const hn::Rebind<uint8_t, decltype(d)> narrow;
  const hn::Rebind<Out, decltype(d)> out;
  const auto convert = [&](size_t i, Out* values) HWY_ATTR {
    const size_t entry = i % Normalization::kPeriod;
    const auto levels = hn::ConvertTo(d, hn::PromoteTo(integers, hn::LoadU(narrow, bytes + i)));
    // Dividing, and not multiplying by an inverse, gives torchvision's values to the bit.
    const auto scaled =
        hn::Div(hn::Sub(hn::Div(levels, hn::Set(d, 255)), hn::LoadU(d, &how.mean[entry])),
                hn::LoadU(d, &how.deviation[entry]));
    if constexpr (kDType == DType::kFloat32) {
      hn::StoreU(scaled, out, values);
    } else {
      hn::StoreU(hn::DemoteTo(out, hn::BitCast(integers, RoundedBits<kDType>(scaled))), out,
                 values);
    }
  };
  Out* const values = reinterpret_cast<Out*>(to);
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) convert(i, values + i);
  if (i == count) return;
  std::array<Out, hn::MaxLanes(d)> last{};
  convert(i, last.data());
  std::copy_n(last.begin(), count - i, values + i);
}

void NormalizeKernel(const uint8_t* bytes, size_t count, const Normalization& how, DType dtype,
                     std::byte* to) {
  if (dtype == DType::kFloat16) return NormalizeTo<DType::kFloat16>(bytes, count, how, to);
  if (dtype == DType::kBFloat16) return NormalizeTo<DType::kBFloat16>(bytes, count, how, to);
  NormalizeTo<DType::kFloat32>(bytes, count, how, to);
}

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {

HWY_EXPORT(ResizeRowsKernel);
HWY_EXPORT(BlendRowsKernel);
HWY_EXPORT(SplitChannelsKernel);
HWY_EXPORT(NormalizeKernel);

void ResizeRows(RgbView from, const Filter& filter, uint8_t* to, size_t stride) {
  HWY_DYNAMIC_DISPATCH(ResizeRowsKernel)(from, filter, to, stride);
}

void BlendRows(RgbView from, const Filter& filter, size_t y, uint8_t* to) {
  HWY_DYNAMIC_DISPATCH(BlendRowsKernel)(from, filter, y, to);
}

void SplitChannels(const uint8_t* pixels, size_t count, std::array<uint8_t*, 3> planes) {
  HWY_DYNAMIC_DISPATCH(SplitChannelsKernel)(pixels, count, planes);
}

void Normalize(const uint8_t* bytes, size_t count, const Normalization& how, DType dtype,
               std::byte* to) {
  HWY_DYNAMIC_DISPATCH(NormalizeKernel)(bytes, count, how, dtype, to);
}

}  // namespace headrace
#endif
