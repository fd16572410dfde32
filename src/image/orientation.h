// EXIF orientations: how an image as it is stored lies against the upright image.
#pragma once

#include "image/reader.h"

namespace headrace {

struct Orientation {
  // Reads the orientation from EXIF data. Data that has none, or is damaged, means upright.
  static Orientation FromExif(ByteSpan exif);

  [[nodiscard]] bool is_upright() const {
    return !transposed && !reverses_rows && !reverses_columns;
  }

  [[nodiscard]] Dimensions Upright(Dimensions stored) const {
    return transposed ? Dimensions{stored.width, stored.height} : stored;
  }

  // Returns the region of an image of the size `stored` that holds a region of the upright image.
  [[nodiscard]] Region Stored(Region upright, Dimensions stored) const;

  // Returns `stored` turned upright. The result lies in `scratch`.
  RgbView Turn(RgbView stored, Buffer& scratch) const;

  // To become upright, the stored rows and columns are first reversed, and then swapped.
  bool transposed = false;
  bool reverses_rows = false;
  bool reverses_columns = false;
};

}  // namespace headrace
