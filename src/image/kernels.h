// The SIMD steps from decoded pixels to a batch's values. Each may read Buffer::kSlack bytes past
// the end of its input, and write as many past the end of its output.
#pragma once

#include <array>

#include "headrace/schema.h"
#include "image/filter.h"

namespace headrace {

// Resizes each row of `from`, which holds the filter's source columns. Row y goes to
// `to + y * stride`, and there must be room for one more row. `stride` is at least
// 3 * filter.starts.size() + 4.
void ResizeRows(RgbView from, const Filter& filter, uint8_t* to, size_t stride);

// Writes row `y` of the result of resizing the columns of `from`, which holds the filter's source
// rows.
void BlendRows(RgbView from, const Filter& filter, size_t y, uint8_t* to);

// Splits `count` pixels into their red, green and blue.
void SplitChannels(const uint8_t* pixels, size_t count, std::array<uint8_t*, 3> planes);

// Turns bytes into (byte / 255 - mean) / deviation. Value i takes entry i % kPeriod of both lists.
struct Normalization {
  // A multiple of three channels, and of the floats in any vector.
  static constexpr size_t kPeriod = 48;

  std::array<float, kPeriod> mean;
  std::array<float, kPeriod> deviation;
};

// Writes `count` values of `dtype`: float32, or that rounded to the nearest float16 or bfloat16. It
// writes nothing past them.
void Normalize(const uint8_t* bytes, size_t count, const Normalization& how, DType dtype,
               std::byte* to);

}  // namespace headrace
