#include "image/orientation.h"

#include <array>

namespace headrace {
Orientation Orientation::FromExif(ByteSpan exif) {
  constexpr uint64_t kOrientationTag = 0x112;
  constexpr uint64_t kEntrySize = 12;
  // By the tag's value, from 1.
  constexpr std::array<Orientation, 8> kOrientations = {{{false, false, false},
                                                         {false, false, true},
                                                         {false, true, true},
                                                         {false, true, false},
                                                         {true, false, false},
                                                         {true, true, false},
                                                         {true, true, true},
                                                         {true, false, true}}};
  const bool is_big_endian = AsText(exif).starts_with("MM");
  // Gives 0 for a number that lies past the end.
  const auto number = [&](uint64_t at, uint64_t size) {
    uint64_t value = 0;
    for (uint64_t i = 0; i < size && at + size <= exif.size(); ++i)
      value = value << 8 | static_cast<uint8_t>(exif[at + (is_big_endian ? i : size - 1 - i)]);
    return value;
  };
  const uint64_t directory = number(4, 4);
  for (uint64_t i = 0; i < number(directory, 2); ++i) {
    const uint64_t entry = directory + 2 + i * kEntrySize;
    if (number(entry, 2) != kOrientationTag) continue;
    constexpr uint64_t kLongType = 4;
    const uint64_t value = number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
    if (value >= 1 && value <= kOrientations.size()) return kOrientations[value - 1];
  }
  return {};
}

Region Orientation::Stored(Region upright, Dimensions stored) const {
  const auto mirrored = [](Range range, uint64_t size) {
    return Range{size - range.end, size - range.begin};
  };
  Region region = transposed ? Region{upright.columns, upright.rows} : upright;
  if (reverses_rows) region.rows = mirrored(region.rows, stored.height);
  if (reverses_columns) region.columns = mirrored(region.columns, stored.width);
  return region;
}

RgbView Orientation::Turn(RgbView stored, Buffer& scratch) const {
  const RgbView upright = AllocateRgb(Upright(stored.size), scratch);
  uint8_t* to = scratch.As<uint8_t>().data();
  for (uint64_t y = 0; y < upright.size.height; ++y) {
    for (uint64_t x = 0; x < upright.size.width; ++x, to += 3) {
      const Region from = Stored({{y, y + 1}, {x, x + 1}}, stored.size);
      std::memcpy(to, stored.Row(from.rows.begin) + 3 * from.columns.begin, 3);
    }
  }
  return upright;
}

}  // namespace headrace
