#include "image/sources.h"

#include <array>

#include "base/expansion.h"
#include "base/text.h"
#include "headrace/error.h"
#include "image/jpeg.h"
#include "image/png.h"
#include "image/webp.h"

namespace headrace {
namespace {

using namespace std::string_view_literals;

struct ImageFormat {
  std::string_view name;
  size_t offset;
  std::string_view magic;
  std::unique_ptr<ImageReader> (*open)(ByteSpan file) = nullptr;  // null if we only name it
};

constexpr std::array kImageFormats = {
    ImageFormat{"JPEG", 0, "\xff\xd8\xff", OpenJpeg},
    ImageFormat{"PNG", 0, "\x89PNG\r\n\x1a\n", OpenPng},
    ImageFormat{"WebP", 8, "WEBPVP8", OpenWebp},
    ImageFormat{"GIF", 0, "GIF87a"},
    ImageFormat{"GIF", 0, "GIF89a"},
    ImageFormat{"BMP", 0, "BM"},
    ImageFormat{"TIFF", 0, "II*\0"sv},
    ImageFormat{"TIFF", 0, "MM\0*"sv},
    ImageFormat{"AVIF", 4, "ftypavi"},
    ImageFormat{"HEIC", 4, "ftyphei"},
    ImageFormat{"JPEG XL", 0, "\xff\x0a"},
    ImageFormat{"JPEG XL", 4, "JXL "},
    ImageFormat{"JPEG 2000", 4, "jP  "},
    ImageFormat{"PGM", 0, "P5"},
    ImageFormat{"PPM", 0, "P6"},
};

const ImageFormat* FindImageFormat(ByteSpan file) {
  for (const ImageFormat& format : kImageFormats) {
    if (file.size() >= format.offset &&
        AsText(file.subspan(format.offset)).starts_with(format.magic))
      return &format;
  }
  return nullptr;
}

void CheckDimensions(Dimensions size) {
  if (size.height == 0 || size.width == 0) throw DataError("the image has no pixels");
  if (size.height > kMostPixels / size.width) {
    throw DataError(fmt::format("the image is {} x {} pixels, which is over the limit of {}",
                                size.width, size.height, kMostPixels));
  }
}

class PixelReader final : public ImageReader {
 public:
  PixelReader(const uint8_t* pixels, Dimensions size, size_t channels)
      : pixels_(pixels), channels_(channels) {
    SetHeader({size, channels == 1});
  }

  RgbView Read(Region region, unsigned /*shrink*/, Buffer& scratch) override {
    const Dimensions size = header().size;
    if (channels_ == 3) return RgbView{pixels_, size, 3 * size.width}.Within(region);
    const RgbView rgb = AllocateRgb({region.rows.size(), region.columns.size()}, scratch);
    uint8_t* to = scratch.As<uint8_t>().data();
    const size_t step = channels_ == 1 ? 0 : 1;
    for (uint64_t y = region.rows.begin; y < region.rows.end; ++y) {
      const uint8_t* from = pixels_ + (y * size.width + region.columns.begin) * channels_;
      for (uint64_t x = 0; x < region.columns.size(); ++x, from += channels_) {
        for (size_t channel = 0; channel < 3; ++channel) *to++ = from[channel * step];
      }
    }
    return rgb;
  }

 private:
  const uint8_t* pixels_;
  size_t channels_;
};

}  // namespace

std::string_view ImageFormatName(ByteSpan file) {
  const ImageFormat* format = FindImageFormat(file);
  return format != nullptr ? format->name : "";
}

std::unique_ptr<ImageReader> OpenImage(ByteSpan file) {
  const ImageFormat* format = FindImageFormat(file);
  if (format == nullptr || format->open == nullptr) {
    const std::string found =
        format != nullptr
            ? fmt::format("an image in {}, which headrace does not decode", format->name)
        : file.empty() ? "no bytes"
                       : "bytes that start with " + Quoted(AsText(file).substr(0, 12));
    throw DataError("expected a JPEG, PNG or WebP image, found " + found);
  }
  std::unique_ptr<ImageReader> reader = format->open(file);
  const Dimensions size = reader->header().size;
  CheckDimensions(size);
  CheckExpansion(3 * size.height * size.width, file.size(), "the image");
  return reader;
}

std::unique_ptr<ImageReader> OpenPixels(const uint8_t* pixels, Dimensions size, size_t channels) {
  CheckDimensions(size);
  return std::make_unique<PixelReader>(pixels, size, channels);
}

}  // namespace headrace
