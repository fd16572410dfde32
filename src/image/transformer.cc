#include "image/transformer.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "column/types.h"
#include "headrace/error.h"

namespace headrace {
namespace {

void CheckSize(std::optional<ImageSize> size, std::string_view name) {
  constexpr uint32_t kLongestSide = 1 << 14;
  if (size && (size->height == 0 || std::max(size->height, size->width) > kLongestSide))
    throw UsageError(fmt::format("each side of {} must be from 1 to {}", name, kLongestSide));
}

void CheckBounds(std::array<double, 2> bounds, std::string_view name) {
  const bool is_valid =
      bounds[0] > 0 && bounds[0] <= bounds[1] && std::isfinite(bounds[1] / bounds[0]);
  if (!is_valid) {
    throw UsageError(fmt::format("{} must be two numbers above 0, the lower first, got ({}, {})",
                                 name, bounds[0], bounds[1]));
  }
}

void CheckStatistic(const ImageOptions& options, const std::vector<double>& values,
                    std::string_view name) {
  if (values.empty()) return;
  if (options.dtype == DType::kUInt8)
    throw UsageError(fmt::format(R"({} needs a float dtype, such as "float32")", name));
  const size_t channels = options.gray ? 1 : 3;
  if (values.size() != 1 && values.size() != channels) {
    throw UsageError(fmt::format("{} has {}, but the images have {}", name,
                                 Counted(values.size(), "value"), Counted(channels, "channel")));
  }
  for (const double value : values) {
    // The usual statistics on a scale of 255 would give values near -2 for every pixel.
    const bool is_valid = std::abs(value) <= 1 && (name == "mean" || value > 1e-30);
    if (!is_valid) {
      throw UsageError(fmt::format("{} is of pixel / 255, so it cannot be {}", name, value));
    }
  }
}

// Returns the pixels with Pillow's luma in all three channels, so that one kernel resizes both
// modes.
RgbView Grayed(RgbView color, Buffer& scratch) {
  const RgbView gray = AllocateRgb(color.size, scratch);
  uint8_t* to = scratch.As<uint8_t>().data();
  for (uint64_t y = 0; y < color.size.height; ++y) {
    const uint8_t* from = color.Row(y);
    for (uint64_t x = 0; x < color.size.width; ++x, from += 3, to += 3) {
      const int luma = (from[0] * 19595 + from[1] * 38470 + from[2] * 7471 + 0x8000) >> 16;
      std::fill_n(to, 3, static_cast<uint8_t>(luma));
    }
  }
  return gray;
}

bool InPlanes(const ImageOptions& options) { return options.gray || options.channels_first; }

// Pillow 13 starts with the height if that loses over twice as many pixels as the width does.
bool ChangesHeightFirst(const CropPlan& plan) {
  const auto loss = [](const CropAxis& axis) {
    return static_cast<int64_t>(axis.source.size() - axis.resized);
  };
  return loss(plan.rows) > std::max<int64_t>(2 * loss(plan.columns), 0);
}

}  // namespace

void CheckImageOptions(const ImageOptions& options) {
  CheckSize(options.size, "size");
  CheckSize(options.resize, "resize");
  CheckBounds(options.scale, "scale");
  CheckBounds(options.ratio, "ratio");
  if (options.crop == Crop::kRandom && !options.size)
    throw UsageError("a random crop needs a size");
  if (options.resize && options.crop != Crop::kCenter)
    throw UsageError(R"(resize is an option of crop="center")");
  const ImageOptions usual;
  if (options.crop != Crop::kRandom &&
      (options.scale != usual.scale || options.ratio != usual.ratio))
    throw UsageError(R"(scale and ratio are options of crop="random")");
  if (options.dtype != DType::kUInt8 &&
      (!IsFloat(options.dtype) || options.dtype == DType::kFloat64)) {
    throw UsageError(fmt::format("pixels are uint8, float32, float16 or bfloat16, not {}",
                                 DTypeName(options.dtype)));
  }
  CheckStatistic(options, options.mean, "mean");
  CheckStatistic(options, options.deviation, "std");
}

ImageTransformer::ImageTransformer(ImageOptions options) : options_(std::move(options)) {
  const auto of_channel = [](const std::vector<double>& values, size_t channel, float otherwise) {
    return values.empty() ? otherwise : static_cast<float>(values[channel % values.size()]);
  };
  for (size_t i = 0; i < Normalization::kPeriod; ++i) {
    interleaved_.mean[i] = of_channel(options_.mean, i % 3, 0);
    interleaved_.deviation[i] = of_channel(options_.deviation, i % 3, 1);
  }
  for (size_t channel = 0; channel < 3; ++channel) {
    by_channel_[channel].mean.fill(interleaved_.mean[channel]);
    by_channel_[channel].deviation.fill(interleaved_.deviation[channel]);
  }
}

Orientation ImageTransformer::OrientationOf(const ImageReader& image) const {
  return options_.orient ? Orientation::FromExif(image.header().exif) : Orientation();
}

Dimensions ImageTransformer::DimensionsOf(const ImageReader& image) const {
  return OrientationOf(image).Upright(image.header().size);
}

// The decoder may scale down as long as the filters have nothing to scale up.
unsigned ImageTransformer::ShrinkFor(const ImageReader& image, const CropPlan& plan) const {
  unsigned shrink = options_.draft ? image.header().most_shrink : 1;
  const auto is_too_coarse = [&](const CropAxis& axis) {
    return axis.source.size() < shrink * axis.resized;
  };
  while (shrink > 1 && (is_too_coarse(plan.rows) || is_too_coarse(plan.columns))) shrink /= 2;
  return shrink;
}

RgbView ImageTransformer::ReadSource(ImageReader& image, unsigned shrink) {
  const Orientation orientation = OrientationOf(image);
  const Dimensions whole = image.header().size;
  const Dimensions shrunk{CeilDiv(whole.height, shrink), CeilDiv(whole.width, shrink)};
  RgbView pixels =
      image.Read(orientation.Stored({down_.source, across_.source}, shrunk), shrink, decoded_);
  if (!orientation.is_upright()) pixels = orientation.Turn(pixels, turned_);
  return options_.gray && !image.header().is_gray ? Grayed(pixels, grayed_) : pixels;
}

// Each pass rounds and clips to bytes, so their order shows in the result. The order is Pillow's.
void ImageTransformer::Append(ImageReader& image, const CropPlan& plan, Buffer& out) {
  const unsigned shrink = ShrinkFor(image, plan);
  across_.Compute(plan.columns, options_.interpolation, shrink, plan.flipped);
  down_.Compute(plan.rows, options_.interpolation, shrink, false);
  const RgbView source = ReadSource(image, shrink);
  const size_t values = down_.length * across_.length * (options_.gray ? 1 : 3);
  std::byte* const to = out.Extend(values * SizeOf(options_.dtype));
  if (ChangesHeightFirst(plan)) {
    const RgbView rows = ResizeAcross(ResizeDown(source));
    for (size_t y = 0; y < down_.length; ++y) WriteRow(rows.Row(y), y, to);
    return;
  }
  const RgbView rows = ResizeAcross(source);
  const bool is_final = options_.dtype == DType::kUInt8 && !InPlanes(options_);
  row_.Resize(3 * across_.length);
  for (size_t y = 0; y < down_.length; ++y) {
    auto* const row = reinterpret_cast<uint8_t*>(is_final ? to + y * row_.size() : row_.data());
    BlendRows(rows, down_, y, row);
    if (!is_final) WriteRow(row, y, to);
  }
}

RgbView ImageTransformer::ResizeAcross(RgbView from) {
  const size_t stride =
      CeilDiv(3 * across_.starts.size() + 4, Buffer::kAlignment) * Buffer::kAlignment;
  resized_across_.Resize((from.size.height + 1) * stride);
  uint8_t* const to = resized_across_.As<uint8_t>().data();
  ResizeRows(from, across_, to, stride);
  return {to, {from.size.height, across_.length}, stride};
}

RgbView ImageTransformer::ResizeDown(RgbView from) {
  const RgbView result = AllocateRgb({down_.length, from.size.width}, resized_down_);
  for (size_t y = 0; y < down_.length; ++y)
    BlendRows(from, down_, y, resized_down_.As<uint8_t>().data() + y * result.stride);
  return result;
}

void ImageTransformer::WriteRow(const uint8_t* row, size_t y, std::byte* image) {
  const size_t width = across_.length;
  const auto write = [&](const uint8_t* bytes, size_t count, const Normalization& how, size_t at) {
    std::byte* const to = image + at * count * SizeOf(options_.dtype);
    if (options_.dtype == DType::kUInt8) {
      std::memcpy(to, bytes, count);
    } else {
      Normalize(bytes, count, how, options_.dtype, to);
    }
  };
  if (!InPlanes(options_)) return write(row, 3 * width, interleaved_, y);
  std::array<uint8_t*, 3> planes{};
  for (size_t channel = 0; channel < 3; ++channel) {
    planes_[channel].Resize(width);
    planes[channel] = planes_[channel].As<uint8_t>().data();
  }
  SplitChannels(row, width, planes);
  for (size_t channel = 0; channel < (options_.gray ? 1 : 3); ++channel)
    write(planes[channel], width, by_channel_[channel], channel * down_.length + y);
}

}  // namespace headrace
