// How Dataset::Images() turns images into pixels.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "headrace/schema.h"

namespace headrace {

// A size as torchvision takes it: a height and a width, or one number if `width` is 0. One number
// is the side of a square when cropping, and the length of the shorter side when resizing.
struct ImageSize {
  uint32_t height = 0;
  uint32_t width = 0;
};

enum class Crop : uint8_t {
  kCenter,  // torchvision's Resize, and then its CenterCrop
  kRandom,  // torchvision's RandomResizedCrop
  kNone,    // the whole image, stretched to the size
};

// The first two are antialiased, as Pillow's are.
enum class Interpolation : uint8_t { kBilinear, kBicubic, kNearest };

struct ImageOptions {
  // The size of the result. Without one, each image keeps its own, as ragged dimensions.
  std::optional<ImageSize> size{};
  Crop crop = Crop::kCenter;
  // For Crop::kCenter, what the image is resized to before it is cropped. By default, `size`.
  std::optional<ImageSize> resize{};
  // For Crop::kRandom, the bounds of the crop's share of the area, and of its width over its
  // height.
  std::array<double, 2> scale{0.08, 1.0};
  std::array<double, 2> ratio{3.0 / 4, 4.0 / 3};
  // Mirrors half of the rows, left to right.
  bool flip = false;
  Interpolation interpolation = Interpolation::kBilinear;
  // Gives one channel, as Pillow's convert("L") does, in place of red, green and blue.
  bool gray = false;
  // kUInt8, or kFloat32, kFloat16 or kBFloat16 for (pixel / 255 - mean) / deviation.
  DType dtype = DType::kUInt8;
  // Each has one value, or one for each channel. If empty, they are 0 and 1.
  std::vector<double> mean{};
  std::vector<double> deviation{};
  // Gives the shape (channels, height, width) in place of (height, width, channels).
  bool channels_first = false;
  // Turns each image upright first, as its EXIF orientation says.
  bool orient = false;
  // Lets a large JPEG be scaled down while it is decoded, which is quicker and gives other pixels.
  bool draft = false;
  // If not empty, the name of a new int32 column with each row's crop: its top, left, height and
  // width in the source's pixels, and 1 if it was flipped.
  std::string box_column{};
  // Makes an image that does not decode a missing row, in place of a DataError.
  bool missing_on_damage = false;
  // With the epoch and the row's number, this decides each crop and flip.
  uint64_t seed = 0;
};

}  // namespace headrace
