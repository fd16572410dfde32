#include "image/webp.h"

#include <webp/decode.h>
#include <algorithm>

#include "headrace/error.h"

namespace headrace {
namespace {

void CheckWebp(VP8StatusCode status) {
  if (status == VP8_STATUS_OK) return;
  if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  throw DataError(status == VP8_STATUS_NOT_ENOUGH_DATA ? "the WebP image is cut short"
                                                       : "the WebP image is damaged");
}

// Walks the RIFF chunks, each a name, a size, and so many bytes padded to an even number.
ByteSpan FindWebpExif(ByteSpan file) {
  constexpr std::string_view kPrefix("Exif\0\0", 6);  // some writers keep JPEG's
  for (uint64_t at = 12; at + 8 <= file.size();) {
    const uint64_t size = Load<uint32_t>(&file[at + 4]);
    if (AsText(file.subspan(at, 4)) == "EXIF") {
      const ByteSpan exif = file.subspan(at + 8, std::min(size, file.size() - at - 8));
      return exif.subspan(AsText(exif).starts_with(kPrefix) ? kPrefix.size() : 0);
    }
    at += 8 + size + size % 2;
  }
  return {};
}

class WebpReader final : public ImageReader {
 public:
  explicit WebpReader(ByteSpan file)
      : bytes_(reinterpret_cast<const uint8_t*>(file.data()), file.size()) {
    WebPInitDecoderConfig(&config_);
    CheckWebp(WebPGetFeatures(bytes_.data(), bytes_.size(), &config_.input));
    if (config_.input.has_animation != 0)
      throw DataError("expected a still image, found an animated WebP");
    if (Load<uint32_t>(&file[4]) > file.size() - 8) CheckWebp(VP8_STATUS_NOT_ENOUGH_DATA);
    const Dimensions size{static_cast<uint64_t>(config_.input.height),
                          static_cast<uint64_t>(config_.input.width)};
    SetHeader({.size = size, .exif = FindWebpExif(file)});
  }

  // libwebp's own cropping would change the colors at the crop's edges.
  RgbView Read(Region region, unsigned /*shrink*/, Buffer& scratch) override {
    const RgbView whole = AllocateRgb(header().size, scratch);
    config_.output.colorspace = MODE_RGB;
    config_.output.is_external_memory = 1;
    config_.output.u.RGBA = {scratch.As<uint8_t>().data(), static_cast<int>(whole.stride),
                             scratch.size()};
    CheckWebp(WebPDecode(bytes_.data(), bytes_.size(), &config_));
    return whole.Within(region);
  }

 private:
  std::span<const uint8_t> bytes_;
  WebPDecoderConfig config_{};
};

}  // namespace

std::unique_ptr<ImageReader> OpenWebp(ByteSpan file) { return std::make_unique<WebpReader>(file); }

}  // namespace headrace
