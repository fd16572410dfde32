// Which part of an image becomes the result, by torchvision's rules. A resumed job must draw the
// same crops on any machine, so the draws must never change.
#pragma once

#include <array>

#include "headrace/image_options.h"
#include "image/reader.h"

namespace headrace {

// One direction of a crop. The pixels `source` are resized to `resized` pixels, and the result is
// `length` of those, from `offset` on. Where that lies outside them, the result is black.
struct CropAxis {
  Range source;
  uint64_t resized = 0;
  int64_t offset = 0;
  uint64_t length = 0;
};

struct CropPlan {
  [[nodiscard]] Dimensions size() const { return {rows.length, columns.length}; }
  // Returns the values of ImageOptions::box_column, rounded to whole pixels of the source.
  [[nodiscard]] std::array<int32_t, 5> Box() const;

  CropAxis rows;
  CropAxis columns;
  bool flipped = false;
};

// Plans the crop of an image of the size `source`. `seed` decides all that is random. Throws
// DataError if the result would be over kMostPixels.
CropPlan PlanCrop(const ImageOptions& options, Dimensions source, uint64_t seed);

// Returns the dimensions that `size` stands for as the size of a crop.
inline Dimensions CropDimensions(ImageSize size) {
  return {size.height, size.width > 0 ? size.width : size.height};
}

}  // namespace headrace
