// From an opened image to the values that a batch holds of it.
#pragma once

#include "image/kernels.h"
#include "image/orientation.h"

namespace headrace {

// Throws UsageError for options that contradict each other or are out of range.
void CheckImageOptions(const ImageOptions& options);

// Holds one thread's working memory.
class ImageTransformer {
 public:
  // The options must have passed CheckImageOptions().
  explicit ImageTransformer(ImageOptions options);

  // Returns the image's size as crops see it: upright, if the options ask for that.
  [[nodiscard]] Dimensions DimensionsOf(const ImageReader& image) const;

  // Decodes what `plan` needs of the image, and appends the result's values to `out`. Throws
  // DataError, perhaps after appending some.
  void Append(ImageReader& image, const CropPlan& plan, Buffer& out);

 private:
  [[nodiscard]] Orientation OrientationOf(const ImageReader& image) const;
  [[nodiscard]] unsigned ShrinkFor(const ImageReader& image, const CropPlan& plan) const;
  // Returns the pixels that the filters read, upright and in the options' mode.
  RgbView ReadSource(ImageReader& image, unsigned shrink);
  RgbView ResizeAcross(RgbView from);
  RgbView ResizeDown(RgbView from);
  // Writes `row` as row `y` of `image`, in the options' dtype and layout.
  void WriteRow(const uint8_t* row, size_t y, std::byte* image);

  ImageOptions options_;
  Normalization interleaved_{};
  std::array<Normalization, 3> by_channel_{};
  Filter across_;
  Filter down_;
  Buffer decoded_;
  Buffer turned_;
  Buffer grayed_;
  Buffer resized_across_;
  Buffer resized_down_;
  Buffer row_;
  std::array<Buffer, 3> planes_;
};

}  // namespace headrace
