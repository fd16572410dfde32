// Prices and sensor readings as the integers that they were written as, after ALP (Afroozeh, Kuffo
// and Boncz, 2023). Floats that are not such decimals become patches.
#include "codec/encodings/decimal.h"

#include <algorithm>

#include "base/text.h"
#include "codec/decoder.h"
#include "codec/encodings/layers.h"
#include "codec/list_statistics.h"
#include "codec/planner.h"
#include "headrace/error.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/encodings/decimal.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

template <class T>
void ToDecimalsOf(const T* HWY_RESTRICT values, size_t count, double power,
                  T* HWY_RESTRICT integers, uint8_t* HWY_RESTRICT misses) {
  constexpr uint64_t kLimit = uint64_t{1} << (sizeof(T) == 4 ? 24 : 50);
  for (size_t i = 0; i < count; ++i) {
    const double biased = std::bit_cast<FloatOf<T>>(values[i]) * power + kRoundingBias;
    const uint64_t integer =
        std::bit_cast<uint64_t>(biased) - std::bit_cast<uint64_t>(kRoundingBias);
    integers[i] = static_cast<T>(integer);
    misses[i] = static_cast<uint8_t>((integer + kLimit >= 2 * kLimit ? 1 : 0) |
                                     (FromDecimal(integers[i], power) != values[i] ? 1 : 0));
  }
}

void ToDecimalsKernel(const List& list, double power, std::byte* integers, uint8_t* misses) {
  if (list.value_size == 4) {
    ToDecimalsOf(list.As<uint32_t>().data(), list.count(), power,
                 reinterpret_cast<uint32_t*>(integers), misses);
  } else {
    ToDecimalsOf(list.As<uint64_t>().data(), list.count(), power,
                 reinterpret_cast<uint64_t*>(integers), misses);
  }
}

void FromDecimalsKernel(const ListSlice& part, double power) {
  if (part.value_size == 4) {
    for (uint32_t& value : part.As<uint32_t>()) value = FromDecimal(value, power);
  } else {
    for (uint64_t& value : part.As<uint64_t>()) value = FromDecimal(value, power);
  }
}

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {
namespace {

HWY_EXPORT(ToDecimalsKernel);
HWY_EXPORT(FromDecimalsKernel);

Plan PlanDecimal(ListStatistics& stats, EncodingSet allowed, uint64_t /*to_beat*/,
                 Planner& planner) {
  using enum EncodingId;
  const List& list = stats.list;
  const std::optional<unsigned> exponent = FindDecimalExponent(list);
  if (!exponent) return {};
  const std::span<std::byte> integers = planner.scratch.Take<std::byte>(list.bytes.size());
  const std::span<uint8_t> misses = planner.scratch.Take<uint8_t>(stats.count);
  ToDecimals(list, *exponent, integers.data(), misses.data());
  return PatchedLayer(list, misses, integers, planner, [&] {
    return LayerPlan(
        kDecimal, 8,
        [exponent = *exponent](Buffer& out) { out.AppendValue(static_cast<uint8_t>(exponent)); },
        Lists(planner.Best({integers, list.value_size, true},
                           allowed & (kLeaves | SetOf({kDelta, kDivisor, kPatched})))));
  });
}

void DecodeDecimal(ListDecoder& decoder, const ListSlice& part) {
  const auto exponent = decoder.in.Read<uint8_t>("a decimal exponent");
  if (part.value_size < 4 || exponent > MaxDecimalExponent(part.value_size)) {
    throw DataError(fmt::format("values of {} cannot have the decimal exponent {}",
                                Counted(part.value_size, "byte"), exponent));
  }
  decoder.Inner(part);
  HWY_DYNAMIC_DISPATCH(FromDecimalsKernel)(part, kPowersOfTen[exponent]);
}

}  // namespace

std::optional<unsigned> FindDecimalExponent(const List& list) {
  constexpr size_t kCount = 32;
  const size_t size = list.value_size;
  alignas(uint64_t) std::array<std::byte, 8 * kCount> sample{};
  alignas(uint64_t) std::array<std::byte, 8 * kCount> integers{};
  for (size_t i = 0; i < kCount; ++i) {
    std::memcpy(&sample[i * size], &list.bytes[SamplePlace(i, list.count()) * size], size);
  }
  std::optional<unsigned> best;
  size_t best_cost = SIZE_MAX;
  for (unsigned exponent = 0; exponent <= MaxDecimalExponent(size); ++exponent) {
    const size_t digits_cost = kCount * exponent * 10 / 3;
    if (digits_cost >= best_cost) break;
    std::array<uint8_t, kCount> misses{};
    ToDecimals({std::span(sample).first(kCount * size), size, false}, exponent, integers.data(),
               misses.data());
    const auto missed = static_cast<size_t>(std::ranges::count(misses, 1));
    const size_t cost = digits_cost + missed * (8 * size + 8);
    if (missed > kCount * 3 / 8 || cost >= best_cost) continue;
    best = exponent;
    best_cost = cost;
  }
  return best;
}

void ToDecimals(const List& list, unsigned exponent, std::byte* integers, uint8_t* misses) {
  HWY_DYNAMIC_DISPATCH(ToDecimalsKernel)(list, kPowersOfTen[exponent], integers, misses);
}

const Encoding kDecimalEncoding{EncodingId::kDecimal, "decimal", 4, PlanDecimal, DecodeDecimal};

}  // namespace headrace
#endif
