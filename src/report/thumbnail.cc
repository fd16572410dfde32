#include "report/thumbnail.h"

#include <algorithm>

#include "headrace/error.h"
#include "image/jpeg.h"
#include "image/png.h"
#include "image/sources.h"
#include "image/transformer.h"

namespace headrace::report {
namespace {

// A report decodes many images, and must stay quick.
constexpr uint64_t kMostShownPixels = 50'000'000;
constexpr std::string_view kTooLarge = "too large to show";

Buffer Shrunk(ImageReader& image, Dimensions size, bool gray) {
  const ImageSize fitted{static_cast<uint32_t>(size.height), static_cast<uint32_t>(size.width)};
  const ImageOptions options{.size = fitted, .crop = Crop::kNone, .gray = gray, .draft = true};
  Buffer pixels;
  ImageTransformer(options).Append(image, PlanCrop(options, image.header().size, 0), pixels);
  return pixels;
}

// `alpha`, if there is one, is a gray image of the same size.
Thumbnail ThumbnailOf(ImageReader& image, size_t side, ImageReader* alpha = nullptr) {
  constexpr size_t kLongestExact = 96;
  constexpr int kQuality = 85;
  const Dimensions size = image.header().size;
  if (size.height * size.width > kMostShownPixels) return {.problem = kTooLarge};
  const size_t longest = std::max(size.width, size.height);
  const auto fitted = [&](size_t length) {
    return std::max<size_t>(length * std::min(side, longest) / longest, 1);
  };
  const Dimensions small{fitted(size.height), fitted(size.width)};
  const bool as_png = longest <= kLongestExact || alpha != nullptr;
  Buffer pixels = Shrunk(image, small, as_png && image.header().is_gray);
  if (alpha != nullptr) {
    const Buffer colors = std::exchange(pixels, {});
    const Buffer opacities = Shrunk(*alpha, small, true);
    for (size_t i = 0; i < opacities.size(); ++i) {
      pixels.Append(colors.bytes().subspan(3 * i, 3));
      pixels.AppendValue(opacities.data()[i]);
    }
  }
  return {as_png ? "PNG" : "JPEG",
          as_png ? EncodePng(pixels.bytes(), small)
                 : EncodeJpeg({pixels.As<uint8_t>().data(), small, 3 * small.width}, kQuality),
          "", size.width, size.height};
}

}  // namespace

std::string_view ImageFormat(std::string_view file) {
  const std::string_view name = ImageFormatName(AsBytes(file));
  return name == "JPEG" || name == "PNG" || name == "WebP" || name == "GIF" ? name : "";
}

Thumbnail MakeThumbnail(const Pixels& pixels, size_t side) {
  const size_t count = pixels.width * pixels.height;
  if (count > kMostShownPixels) return {.problem = kTooLarge};
  Buffer colors;
  Buffer alpha;
  for (size_t i = 0; i < count; ++i) {
    for (size_t channel = 0; channel < pixels.channels; ++channel) {
      const size_t at = pixels.is_planar ? channel * count + i : i * pixels.channels + channel;
      (channel < 3 ? colors : alpha).AppendValue(pixels.data[at]);
    }
  }
  const auto open = [&](const Buffer& values) {
    return values.empty() ? nullptr
                          : OpenPixels(values.As<uint8_t>().data(), {pixels.height, pixels.width},
                                       values.size() / count);
  };
  return ThumbnailOf(*open(colors), side, open(alpha).get());
}

Thumbnail MakeThumbnail(std::string_view file, size_t side, size_t most_bytes) {
  const std::string_view format = ImageFormat(file);
  if (format.empty()) return {.problem = "not an image"};
  if (format == "GIF")
    return file.size() > most_bytes ? Thumbnail{.problem = kTooLarge}
                                    : Thumbnail{format, std::string(file)};
  try {
    return ThumbnailOf(*OpenImage(AsBytes(file)), side);
  } catch (const DataError& error) {
    const bool is_over_limit = error.problem().find("limit") != std::string::npos;
    return {.problem = is_over_limit ? kTooLarge : "cannot be decoded"};
  }
}

}  // namespace headrace::report
