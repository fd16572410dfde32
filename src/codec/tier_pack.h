// Bit-packing with four widths. Each value has a 2-bit selector, which names its tier, and a code
// of that tier's width; the codes lie back to back. `T` is uint8_t to uint64_t.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/bytes.h"

namespace headrace {

// The widest code, chosen so that a code that starts at any bit lies within four bytes.
inline constexpr unsigned kWidestTier = 25;

// The base and code width of each tier. A value is reference + u32(base + code).
struct Tiers {
  std::array<uint32_t, 4> bases{};
  std::array<uint8_t, 4> widths{};
};

// Places at which a tier may start or end, in rising order.
struct Cuts {
  static constexpr size_t kMost = 32;

  size_t count = 0;
  std::array<int32_t, kMost> distances{};  // each cut's distance from the reference
  std::array<int32_t, kMost> below{};      // how many sampled values lie below it, at most 255
};

// Finds the tiers between the first and last cut whose codes cost the sample the fewest bits, and
// returns that cost; or nothing, if no four can span them.
std::optional<uint64_t> ChooseTiers(const Cuts& cuts, Tiers& tiers);

// Puts each value in the narrowest tier that holds it; some tier must. Returns the size of the
// codes in bytes, and may write 8 bytes past either output.
template <class T>
size_t PackTiers(std::span<const T> values, T reference, const Tiers& tiers, std::byte* selectors,
                 std::byte* codes);

// Decodes the values from number `first` on, which `selectors` must cover. Returns false if `codes`
// ends before they do.
template <class T>
bool UnpackTiers(ByteSpan selectors, ByteSpan codes, T reference, const Tiers& tiers, size_t first,
                 std::span<T> out);

}  // namespace headrace
