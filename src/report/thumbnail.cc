#include "report/thumbnail.h"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/bytes.h"
#include "headrace/error.h"

namespace headrace::report {
namespace {

// Bounds the memory that a file's header can ask for.
constexpr uint64_t kMostPixels = 50'000'000;
constexpr std::string_view kTooLarge = "too large to show";
constexpr std::string_view kUnreadable = "cannot be decoded";

using Jpeg = std::unique_ptr<void, decltype(&tjDestroy)>;

png_uint_32 PngFormat(size_t channels) {
  return channels == 1 ? PNG_FORMAT_GRAY : channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_RGBA;
}

std::string EncodePng(const Pixels& pixels) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(pixels.width);
  image.height = static_cast<png_uint_32>(pixels.height);
  image.format = PngFormat(pixels.channels);
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&image, file.data(), &size, 0, pixels.data, 0, nullptr) == 0)
    throw Error(std::string("cannot make a thumbnail: ") + image.message);
  file.resize(size);
  return file;
}

std::string EncodeJpeg(const Pixels& pixels) {
  constexpr int kQuality = 85;
  const int width = static_cast<int>(pixels.width);
  const int height = static_cast<int>(pixels.height);
  const int sampling = pixels.channels == 1 ? TJSAMP_GRAY : TJSAMP_420;
  unsigned long size = tjBufSize(width, height, sampling);
  std::string file(size, '\0');
  auto* out = reinterpret_cast<unsigned char*>(file.data());
  const Jpeg encoder(tjInitCompress(), tjDestroy);
  if (tjCompress2(encoder.get(), pixels.data, width, 0, height,
                  pixels.channels == 1 ? TJPF_GRAY : TJPF_RGB, &out, &size, sampling, kQuality,
                  TJFLAG_NOREALLOC) != 0) {
    throw Error(std::string("cannot make a thumbnail: ") + tjGetErrorStr2(encoder.get()));
  }
  file.resize(size);
  return file;
}

// Each pixel is the mean of the square that it stands for. The result is not planar.
std::vector<uint8_t> Shrink(const Pixels& from, size_t width, size_t height) {
  const size_t pixel_step = from.is_planar ? 1 : from.channels;
  const size_t channel_step = from.is_planar ? from.width * from.height : 1;
  const auto mean = [&](Range ys, Range xs, size_t channel) {
    uint64_t sum = 0;
    for (uint64_t y = ys.begin; y < ys.end; ++y) {
      for (uint64_t x = xs.begin; x < xs.end; ++x)
        sum += from.data[(y * from.width + x) * pixel_step + channel * channel_step];
    }
    return static_cast<uint8_t>(sum / (ys.size() * xs.size()));
  };
  std::vector<uint8_t> small;
  for (size_t y = 0; y < height; ++y) {
    for (size_t x = 0; x < width; ++x) {
      for (size_t channel = 0; channel < from.channels; ++channel) {
        small.push_back(mean({y * from.height / height, (y + 1) * from.height / height},
                             {x * from.width / width, (x + 1) * from.width / width}, channel));
      }
    }
  }
  return small;
}

Thumbnail OfPng(std::string_view file, size_t side) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, decltype(&png_image_free)> owner(&image, png_image_free);
  if (png_image_begin_read_from_memory(&image, file.data(), file.size()) == 0)
    return {.problem = kUnreadable};
  if (uint64_t{image.width} * image.height > kMostPixels) return {.problem = kTooLarge};
  const size_t channels = (image.format & PNG_FORMAT_FLAG_ALPHA) != 0   ? 4
                          : (image.format & PNG_FORMAT_FLAG_COLOR) != 0 ? 3
                                                                        : 1;
  image.format = PngFormat(channels);
  image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;  // as a browser takes it
  std::vector<uint8_t> bytes(size_t{image.width} * image.height * channels);
  if (png_image_finish_read(&image, nullptr, bytes.data(), 0, nullptr) == 0)
    return {.problem = kUnreadable};
  return MakeThumbnail({bytes.data(), image.width, image.height, channels}, side);
}

Thumbnail OfJpeg(std::string_view file, size_t side) {
  const Jpeg decoder(tjInitDecompress(), tjDestroy);
  const auto* in = reinterpret_cast<const unsigned char*>(file.data());
  int width = 0;
  int height = 0;
  int sampling = 0;
  int colors = 0;
  if (tjDecompressHeader3(decoder.get(), in, file.size(), &width, &height, &sampling, &colors) !=
          0 ||
      width <= 0 || height <= 0) {
    return {.problem = kUnreadable};
  }
  if (static_cast<uint64_t>(width) * height > kMostPixels) return {.problem = kTooLarge};
  // The decoder can shrink by 2, 4 or 8, for much less than decoding all.
  tjscalingfactor scale{1, 8};
  while (scale.denom > 1 && static_cast<size_t>(std::max(width, height) / scale.denom) < side)
    scale.denom /= 2;
  const int small_width = TJSCALED(width, scale);
  const int small_height = TJSCALED(height, scale);
  std::vector<uint8_t> bytes(size_t{3} * small_width * small_height);
  if (tjDecompress2(decoder.get(), in, file.size(), bytes.data(), small_width, 0, small_height,
                    TJPF_RGB, TJFLAG_LIMITSCANS) != 0) {
    return {.problem = kUnreadable};
  }
  Thumbnail thumbnail = MakeThumbnail(
      {bytes.data(), static_cast<size_t>(small_width), static_cast<size_t>(small_height), 3}, side);
  thumbnail.width = width;
  thumbnail.height = height;
  return thumbnail;
}

}  // namespace

std::string_view ImageFormat(std::string_view file) {
  if (file.starts_with("\xff\xd8\xff")) return "JPEG";
  if (file.starts_with("\x89PNG\r\n\x1a\n")) return "PNG";
  if (file.starts_with("GIF87a") || file.starts_with("GIF89a")) return "GIF";
  return file.starts_with("RIFF") && file.size() >= 12 && file.substr(8, 4) == "WEBP" ? "WebP" : "";
}

Thumbnail MakeThumbnail(const Pixels& pixels, size_t side) {
  constexpr size_t kLongestExact = 96;
  const size_t longest = std::max(pixels.width, pixels.height);
  const auto fitted = [&](size_t length) {
    return std::max<size_t>(length * std::min(side, longest) / longest, 1);
  };
  const std::vector<uint8_t> bytes = Shrink(pixels, fitted(pixels.width), fitted(pixels.height));
  const Pixels small{bytes.data(), fitted(pixels.width), fitted(pixels.height), pixels.channels};
  const bool as_png = longest <= kLongestExact || pixels.channels == 4;
  return {as_png ? "PNG" : "JPEG", as_png ? EncodePng(small) : EncodeJpeg(small), "", pixels.width,
          pixels.height};
}

Thumbnail MakeThumbnail(std::string_view file, size_t side, size_t most_bytes) {
  const std::string_view format = ImageFormat(file);
  if (format == "JPEG") return OfJpeg(file, side);
  if (format == "PNG") return OfPng(file, side);
  if (format.empty()) return {.problem = "not an image"};
  if (file.size() > most_bytes) return {.problem = kTooLarge};
  return {format, std::string(file)};
}

}  // namespace headrace::report
