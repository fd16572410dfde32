// The weights by which one direction of an image is resized, as Pillow computes them.
#pragma once

#include <vector>

#include "image/crop.h"

namespace headrace {

// Result pixel i is the sum over t < taps of weights[i * taps + t] * pixel[starts[i] + t], where
// the pixels are counted from `source.begin`.
struct Filter {
  // The weights of a pixel add up to 1 << kFractionBits, or to 0 where the result is padding.
  static constexpr int kFractionBits = 14;
  // For the kernels, `taps` and the length of `starts` are padded to multiples of this. A weight
  // that lies past the source is 0.
  static constexpr size_t kStep = 4;

  // Computes the filter for a source whose pixels each stand for `shrink` of those of `axis`. With
  // `reversed`, the result is mirrored.
  void Compute(const CropAxis& axis, Interpolation interpolation, unsigned shrink, bool reversed);

  Range source;       // the pixels that the result depends on
  size_t length = 0;  // of the result
  size_t taps = 0;
  size_t used_taps = 0;  // the most that any pixel needs
  std::vector<uint32_t> starts;
  std::vector<int16_t> weights;
};

}  // namespace headrace
