#include "image/png.h"

#include <png.h>

#include "image/error_trap.h"

namespace headrace {
namespace {

// Walks the chunks, since libpng would reach one that follows the pixels only after decoding them.
ByteSpan FindPngExif(ByteSpan file) {
  constexpr size_t kSignature = 8;
  constexpr size_t kFraming = 12;  // a length, a name and a CRC
  for (size_t at = kSignature; at + kFraming <= file.size();) {
    const size_t size = png_get_uint_32(reinterpret_cast<png_const_bytep>(&file[at]));
    const std::string_view name = AsText(file.subspan(at + 4, 4));
    if (name == "IEND" || size > file.size() - at - kFraming) break;
    if (name == "eXIf") return file.subspan(at + 8, size);
    at += kFraming + size;
  }
  return {};
}

class PngReader final : public ImageReader {
 public:
  ~PngReader() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  void Open(ByteSpan file) {
    rest_ = file;
    trap_.Run([&] {
      const auto fail = [](png_structp png, const char* message) {
        static_cast<ErrorTrap*>(png_get_error_ptr(png))->Fail(message);
      };
      png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &trap_, fail,
                                    [](png_structp, const char*) {});
      info_ = png_create_info_struct(png_);
      if (info_ == nullptr) throw std::bad_alloc();
      png_set_read_fn(png_, &rest_, Take);
      // Color profiles and text are not used, and can inflate to any size.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // OpenImage() has the limit
      png_read_info(png_, info_);
    });
    SetHeader({{png_get_image_height(png_, info_), png_get_image_width(png_, info_)},
               (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) == 0,
               1,
               FindPngExif(file)});
  }

  // Every row is decoded, since nothing else would show that the file is cut below the region.
  RgbView Read(Region region, unsigned /*shrink*/, Buffer& scratch) override {
    const RgbView whole = AllocateRgb(header().size, scratch);
    uint8_t* const pixels = scratch.As<uint8_t>().data();
    trap_.Run([&] {
      // Pillow keeps the high byte of 16 bits, except that it clips plain gray, which we scale.
      const bool is_plain_gray = png_get_color_type(png_, info_) == PNG_COLOR_TYPE_GRAY;
      is_plain_gray ? png_set_scale_16(png_) : png_set_strip_16(png_);
      png_set_expand(png_);
      png_set_strip_alpha(png_);
      png_set_gray_to_rgb(png_);
      int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      if (png_get_rowbytes(png_, info_) != whole.stride) trap_.Fail("its rows are not RGB");
      for (; passes > 0; --passes) {
        for (uint64_t y = 0; y < whole.size.height; ++y)
          png_read_row(png_, pixels + y * whole.stride, nullptr);
      }
    });
    return whole.Within(region);
  }

 private:
  static void Take(png_structp png, png_bytep to, size_t size) {
    ByteSpan& rest = *static_cast<ByteSpan*>(png_get_io_ptr(png));
    if (size > rest.size()) png_error(png, "it is cut short");
    std::memcpy(to, rest.data(), size);
    rest = rest.subspan(size);
  }

  ErrorTrap trap_{"PNG"};
  ByteSpan rest_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

}  // namespace

std::unique_ptr<ImageReader> OpenPng(ByteSpan file) {
  auto reader = std::make_unique<PngReader>();
  reader->Open(file);
  return reader;
}

std::string EncodePng(ByteSpan pixels, Dimensions dimensions) {
  const uint64_t channels = pixels.size() / (dimensions.height * dimensions.width);
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(dimensions.width);
  image.height = static_cast<png_uint_32>(dimensions.height);
  image.format = channels == 1 ? PNG_FORMAT_GRAY : channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_RGBA;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&image, file.data(), &size, 0, pixels.data(), 0, nullptr) == 0)
    throw Error(std::string("cannot encode a PNG image: ") + image.message);
  file.resize(size);
  return file;
}

}  // namespace headrace
