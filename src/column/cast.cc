#include "column/cast.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "base/text.h"
#include "column/types.h"
#include "headrace/error.h"

namespace headrace {
namespace {

// An IEEE 754 binary format narrower than double. Hardware conversion would quieten signalling
// NaNs, and is not there for the 16-bit formats.
struct FloatFormat {
  static constexpr uint64_t kDoubleInfinity = uint64_t{0x7ff} << 52;

  [[nodiscard]] int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] uint64_t infinity() const { return LowBits(exponent_bits) << fraction_bits; }

  // Returns the exponent of one unit in the last place, for numbers near the finite `value`.
  [[nodiscard]] int Quantum(double value) const {
    return std::max(value == 0 ? -bias() : std::ilogb(value), 1 - bias()) -
           static_cast<int>(fraction_bits);
  }

  [[nodiscard]] double Decode(uint64_t bits) const {
    const uint64_t sign = bits >> (exponent_bits + fraction_bits) << 63;
    const uint64_t fraction = bits & LowBits(fraction_bits);
    if ((bits & infinity()) == infinity()) {
      return std::bit_cast<double>(sign | kDoubleInfinity | fraction << (52 - fraction_bits));
    }
    const auto exponent = static_cast<int>((bits & infinity()) >> fraction_bits);
    const uint64_t digits = exponent == 0 ? fraction : fraction | uint64_t{1} << fraction_bits;
    const double size =
        std::ldexp(static_cast<double>(digits),
                   std::max(exponent, 1) - bias() - static_cast<int>(fraction_bits));
    return sign != 0 ? -size : size;
  }

  // Returns the bits of `value`, rounded towards zero. A value that is too large becomes infinity.
  [[nodiscard]] uint64_t Encode(double value) const {
    const auto bits = std::bit_cast<uint64_t>(value);
    const uint64_t sign = bits >> 63 << (exponent_bits + fraction_bits);
    if (!std::isfinite(value))
      return sign | infinity() | (bits & LowBits(52)) >> (52 - fraction_bits);
    const int quantum = Quantum(value);
    const auto digits = static_cast<uint64_t>(std::ldexp(std::abs(value), -quantum));
    // The leading digit of a normal number carries into the exponent.
    const int exponent = quantum + static_cast<int>(fraction_bits) + bias() - 1;
    return sign | std::min(infinity(), (static_cast<uint64_t>(exponent) << fraction_bits) + digits);
  }

  unsigned exponent_bits;
  unsigned fraction_bits;
};

constexpr FloatFormat kHalf{5, 10};
constexpr FloatFormat kBrain{8, 7};
constexpr FloatFormat kSingle{8, 23};

// Each overload of Convert sets `to`, and returns whether the conversion was exact.
template <class To>
bool Convert(double from, To& to) {
  if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    // max() + 1 is a power of two, so the sum is right even where max() alone would round.
    const bool in_range =
        from >= static_cast<double>(Limits::min()) && from < static_cast<double>(Limits::max()) + 1;
    to = static_cast<To>(in_range ? from : 0);
    return in_range && static_cast<double>(to) == from;
  } else {
    if constexpr (std::is_same_v<To, double>) {
      to = from;
    } else if constexpr (std::is_same_v<To, float>) {
      to = std::isnan(from) ? std::bit_cast<float>(static_cast<uint32_t>(kSingle.Encode(from)))
                            : static_cast<float>(from);
    } else {
      to = static_cast<To>((std::is_same_v<To, Float16> ? kHalf : kBrain).Encode(from));
    }
    return std::bit_cast<uint64_t>(ToDouble(to)) == std::bit_cast<uint64_t>(from);
  }
}

template <std::integral From, class To>
bool Convert(From from, To& to) {
  if constexpr (std::is_integral_v<To>) {
    to = static_cast<To>(from);
    return static_cast<From>(to) == from && (from < From{1}) == (to < To{1});
  } else {
    const auto wide = static_cast<double>(from);
    From back{};
    return Convert(wide, to) && Convert(wide, back) && back == from;
  }
}

// Loads number `index` of an array: an integer as its own type, a float as a double.
template <class T>
auto LoadNumber(const std::byte* from, size_t index) {
  if constexpr (std::is_same_v<T, bool>) {
    return Load<uint8_t>(from + index) != 0;
  } else if constexpr (std::is_integral_v<T>) {
    return Load<T>(from + index * sizeof(T));
  } else {
    return ToDouble(Load<T>(from + index * sizeof(T)));
  }
}

// Converts `count` numbers, and returns whether all were exact. The loop has no early exit, so that
// the integer cases vectorize.
template <class From, class To>
bool ConvertAll(const std::byte* from, size_t count, std::byte* out) {
  unsigned inexact = 0;
  for (size_t i = 0; i < count; ++i) {
    To value{};
    inexact |= Convert(LoadNumber<From>(from, i), value) ? 0U : 1U;
    Store(value, out + i * sizeof(To));
  }
  return inexact == 0;
}

bool TryCast(Numbers from, DType to, std::byte* out) {
  return VisitNumber(from.dtype, [&]<class From>(From) {
    return VisitNumber(
        to, [&]<class To>(To) { return ConvertAll<From, To>(from.data, from.count, out); });
  });
}

}  // namespace

double ToDouble(Float16 value) { return kHalf.Decode(static_cast<uint16_t>(value)); }
double ToDouble(BFloat16 value) { return kBrain.Decode(static_cast<uint16_t>(value)); }
double ToDouble(float value) {
  return std::isnan(value) ? kSingle.Decode(std::bit_cast<uint32_t>(value)) : value;
}

void CastNumbers(Numbers from, DType to, std::byte* out) {
  if (from.count == 0) return;
  if (from.dtype == to) {
    std::memcpy(out, from.data, from.count * SizeOf(to));
    return;
  }
  if (TryCast(from, to, out)) return;
  while (TryCast({from.dtype, from.data, 1}, to, out)) from.data += SizeOf(from.dtype);
  const std::string value = VisitNumber(
      from.dtype, [&]<class T>(T) { return fmt::format("{}", LoadNumber<T>(from.data, 0)); });
  throw DataError(fmt::format("{} cannot hold the {} value {} exactly", DTypeName(to),
                              DTypeName(from.dtype), value));
}

bool TryAppendCast(Numbers from, DType to, Buffer& out) {
  try {
    CastNumbers(from, to, out.Extend(from.count * SizeOf(to)));
    return true;
  } catch (const DataError&) {
    return false;
  }
}

double RoundTo(DType to, double value) {
  if (to == DType::kFloat64 || !std::isfinite(value)) return value;
  if (to == DType::kFloat32) {
    const auto rounded = static_cast<float>(value);
    return std::isfinite(rounded) ? rounded : value;
  }
  const FloatFormat format = to == DType::kFloat16 ? kHalf : kBrain;
  const int quantum = format.Quantum(value);
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -quantum)), quantum);
  return std::abs(rounded) < std::ldexp(2.0, format.bias()) ? rounded : value;
}

}  // namespace headrace
