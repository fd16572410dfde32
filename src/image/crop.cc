#include "image/crop.h"

#include <algorithm>
#include <cmath>

#include "base/permutation.h"
#include "headrace/error.h"

namespace headrace {
namespace {

// The arithmetic here is only that which IEEE 754 rounds exactly, so every machine agrees.
class Draws {
 public:
  explicit Draws(uint64_t seed) : seed_(seed) {}

  uint64_t Next() { return Mix(seed_ + ++count_ * 0x9e3779b97f4a7c15); }

  double Uniform(std::array<double, 2> bounds) {
    return std::fma(static_cast<double>(Next() >> 11) * 0x1p-53, bounds[1] - bounds[0], bounds[0]);
  }

  // Draws a number whose logarithm is uniform: low * (high / low)^u, with each bit of u standing
  // for one more square root. The platform's exp() and log() may differ in their last bit.
  double LogUniform(std::array<double, 2> bounds) {
    constexpr int kBits = 24;
    const uint64_t bits = Next();
    double value = bounds[0];
    double root = bounds[1] / bounds[0];
    for (int bit = 0; bit < kBits; ++bit) {
      root = std::sqrt(root);
      if ((bits >> bit & 1) != 0) value *= root;
    }
    return value;
  }

 private:
  uint64_t seed_;
  uint64_t count_ = 0;
};

// Rounds as Python does, with halves going to the even number, and caps what no image can hold.
uint64_t RoundedLength(double length) {
  return static_cast<uint64_t>(std::nearbyint(std::min(length, 2.0 * kMostPixels)));
}

Region RandomRegion(const ImageOptions& options, Dimensions source, Draws& draws) {
  constexpr int kTries = 10;
  const auto placed = [](uint64_t start, uint64_t length) { return Range{start, start + length}; };
  const auto height = static_cast<double>(source.height);
  const auto width = static_cast<double>(source.width);
  for (int i = 0; i < kTries; ++i) {
    const double area = draws.Uniform(options.scale) * (height * width);
    const double ratio = draws.LogUniform(options.ratio);
    const Dimensions crop{RoundedLength(std::sqrt(area / ratio)),
                          RoundedLength(std::sqrt(area * ratio))};
    if (crop.height == 0 || crop.height > source.height || crop.width == 0 ||
        crop.width > source.width)
      continue;
    const uint64_t top = draws.Next() % (source.height - crop.height + 1);
    const uint64_t left = draws.Next() % (source.width - crop.width + 1);
    return {placed(top, crop.height), placed(left, crop.width)};
  }
  // The largest crop in the middle whose ratio is within the bounds.
  Dimensions crop = source;
  if (width / height < options.ratio[0]) {
    crop.height = std::clamp<uint64_t>(RoundedLength(width / options.ratio[0]), 1, source.height);
  } else if (width / height > options.ratio[1]) {
    crop.width = std::clamp<uint64_t>(RoundedLength(height * options.ratio[1]), 1, source.width);
  }
  return {placed((source.height - crop.height) / 2, crop.height),
          placed((source.width - crop.width) / 2, crop.width)};
}

// Returns the size that torchvision's Resize gives.
Dimensions Resized(Dimensions source, ImageSize size) {
  if (size.width > 0) return {size.height, size.width};
  const uint64_t shorter = std::min(source.height, source.width);
  return {size.height * source.height / shorter, size.height * source.width / shorter};
}

CropAxis Centered(uint64_t source, uint64_t resized, uint64_t length) {
  // Half of an odd excess goes to the even number. An odd pixel of padding goes at the end.
  const uint64_t half = (std::max(resized, length) - std::min(resized, length)) / 2;
  const uint64_t start = half + ((resized - length) % 2 == 1 ? half % 2 : 0);
  return {{0, source},
          resized,
          resized >= length ? static_cast<int64_t>(start) : -static_cast<int64_t>(half),
          length};
}

}  // namespace

std::array<int32_t, 5> CropPlan::Box() const {
  const auto in_source = [](const CropAxis& axis, uint64_t place) {
    const double scale =
        static_cast<double>(axis.source.size()) / static_cast<double>(axis.resized);
    const double pixel =
        std::nearbyint(static_cast<double>(axis.offset + static_cast<int64_t>(place)) * scale);
    constexpr double kFarthest = 2.0 * kMostPixels;  // which only padding can reach
    return static_cast<int32_t>(axis.source.begin) +
           static_cast<int32_t>(std::clamp(pixel, -kFarthest, kFarthest));
  };
  const int32_t top = in_source(rows, 0);
  const int32_t left = in_source(columns, 0);
  return {top, left, in_source(rows, rows.length) - top, in_source(columns, columns.length) - left,
          flipped ? 1 : 0};
}

CropPlan PlanCrop(const ImageOptions& options, Dimensions source, uint64_t seed) {
  Draws draws(seed);
  // The flip is drawn first and always, so that asking for flips moves no crop.
  const bool flipped = (draws.Next() & 1) != 0 && options.flip;
  if (options.crop == Crop::kCenter) {
    const std::optional<ImageSize> resize = options.resize ? options.resize : options.size;
    const Dimensions resized = resize ? Resized(source, *resize) : source;
    const Dimensions size = options.size ? CropDimensions(*options.size) : resized;
    if (size.height > kMostPixels / size.width)
      throw DataError("the resized image would be over the limit of pixels");
    return {Centered(source.height, resized.height, size.height),
            Centered(source.width, resized.width, size.width), flipped};
  }
  const Region region = options.crop == Crop::kRandom
                            ? RandomRegion(options, source, draws)
                            : Region{{0, source.height}, {0, source.width}};
  const Dimensions size = options.size ? CropDimensions(*options.size) : source;
  return {{region.rows, size.height, 0, size.height},
          {region.columns, size.width, 0, size.width},
          flipped};
}

}  // namespace headrace
