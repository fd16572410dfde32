// Floats that were once decimals, as integers over a power of ten. `T` holds a float's bits:
// uint32_t or uint64_t.
#pragma once

#include <array>
#include <bit>
#include <optional>

#include "codec/encoding.h"

namespace headrace {

template <class T>
using FloatOf = std::conditional_t<sizeof(T) == 4, float, double>;

// Returns the exponent of the greatest power of ten that a float of this size holds exactly.
constexpr unsigned MaxDecimalExponent(size_t value_size) { return value_size == 4 ? 10 : 22; }

inline constexpr std::array kPowersOfTen = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                            1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                            1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

// Adding a small integer to this double leaves that integer in its low bits. So one addition, which
// vectorizes, converts between doubles and integers.
inline constexpr double kRoundingBias = 0x1.8p52;

// Returns the bits of the float `integer / power`. A division is rounded once, as parsing the
// decimal from text was, so it gives the same float.
template <class T>
T FromDecimal(T integer, double power) {
  if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(static_cast<float>(static_cast<int32_t>(integer)) /
                            static_cast<float>(power));
  } else {
    const auto biased = std::bit_cast<double>(integer + std::bit_cast<T>(kRoundingBias));
    return std::bit_cast<T>((biased - kRoundingBias) / power);
  }
}

// Returns the exponent that suits a sample of the floats in `list`, or nothing unless most of them
// are decimals.
std::optional<unsigned> FindDecimalExponent(const List& list);

// Writes an integer for each float, and 1 in `misses` where FromDecimal() would not restore it.
void ToDecimals(const List& list, unsigned exponent, std::byte* integers, uint8_t* misses);

}  // namespace headrace
