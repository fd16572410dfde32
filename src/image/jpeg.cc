#include "image/jpeg.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>
// libjpeg's headers need <cstdio> before them, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "image/error_trap.h"

namespace headrace {
namespace {

// Each scan of a progressive file can cost a pass over all its blocks. Encoders write about ten.
constexpr int kMostScans = 500;

// Sends libjpeg's errors to a trap, and so too the warnings after which it would make up pixels.
class JpegErrors {
 public:
  template <class Codec>
  void Attach(Codec& codec) {
    codec.err = jpeg_std_error(&manager_);
    codec.client_data = this;
    manager_.error_exit = Fail;
    manager_.emit_message = [](j_common_ptr common, int level) {
      const int code = common->err->msg_code;
      const bool loses_pixels = code == JWRN_HIT_MARKER || code == JWRN_JPEG_EOF ||
                                code == JWRN_HUFF_BAD_CODE || code == JWRN_ARITH_BAD_CODE ||
                                code == JWRN_MUST_RESYNC;
      if (level < 0 && loses_pixels) Fail(common);
    };
  }

  static ErrorTrap& TrapOf(j_common_ptr common) {
    return static_cast<JpegErrors*>(common->client_data)->trap;
  }

  ErrorTrap trap{"JPEG"};

 private:
  [[noreturn]] static void Fail(j_common_ptr common) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    common->err->format_message(common, message.data());
    TrapOf(common).Fail(message.data());
  }

  jpeg_error_mgr manager_{};
};

// Walks the marker segments that come before the first scan, and returns the EXIF data among them.
ByteSpan FindJpegExif(ByteSpan file) {
  constexpr std::string_view kExif("Exif\0\0", 6);
  constexpr uint8_t kApp1 = 0xe1;
  const auto byte = [&](size_t at) { return static_cast<uint8_t>(file[at]); };
  for (size_t at = 2; at + 4 <= file.size();) {
    if (byte(at) != 0xff || byte(at + 1) == 0xff || byte(at + 1) == 0) {
      ++at;  // libjpeg passes over stray bytes too
      continue;
    }
    const size_t size = std::min<size_t>(byte(at + 2) << 8 | byte(at + 3), file.size() - at - 2);
    const ByteSpan segment = file.subspan(at + 4, std::max<size_t>(size, 2) - 2);
    if (byte(at + 1) == kApp1 && AsText(segment).starts_with(kExif))
      return segment.subspan(kExif.size());
    at += 2 + size;
  }
  return {};
}

// Converts as Pillow does, which takes every CMYK file for Adobe's, whose values are inverted.
void CmykToRgb(uint8_t* pixels, uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) {
    const unsigned black = pixels[4 * i + 3];
    for (size_t channel = 0; channel < 3; ++channel)
      pixels[3 * i + channel] = static_cast<uint8_t>((pixels[4 * i + channel] * black + 127) / 255);
  }
}

class JpegReader final : public ImageReader {
 public:
  JpegReader() { errors_.Attach(codec_); }
  ~JpegReader() override { jpeg_destroy_decompress(&codec_); }

  void Open(ByteSpan file) {
    errors_.trap.Run([&] {
      jpeg_create_decompress(&codec_);
      jpeg_mem_src(&codec_, reinterpret_cast<const uint8_t*>(file.data()), file.size());
      jpeg_read_header(&codec_, TRUE);
    });
    // Decoding stops below the crop, so only the end marker can show a cut that lies further on.
    constexpr std::string_view kEnd = "\xff\xd9";
    const size_t scans = codec_.src->bytes_in_buffer;
    if (AsText(file.last(scans)).rfind(kEnd) == std::string_view::npos)
      throw DataError("the JPEG image is cut short: it has no end marker");
    SetHeader({{codec_.image_height, codec_.image_width},
               codec_.num_components == 1,
               8,
               FindJpegExif(file.first(file.size() - scans))});
    monitor_.progress_monitor = [](j_common_ptr common) {
      if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number > kMostScans)
        JpegErrors::TrapOf(common).Fail("it has over 500 scans, which is the limit");
    };
    codec_.progress = &monitor_;
  }

  RgbView Read(Region region, unsigned shrink, Buffer& scratch) override {
    const bool is_cmyk = codec_.num_components == 4;
    codec_.out_color_space = is_cmyk ? JCS_CMYK : JCS_RGB;
    codec_.scale_num = 1;
    codec_.scale_denom = shrink;
    const Range columns = Start(region);
    const uint64_t stride = columns.size() * (is_cmyk ? 4 : 3);
    scratch.Resize(region.rows.size() * stride);
    uint8_t* const pixels = scratch.As<uint8_t>().data();
    std::vector<JSAMPROW> rows(region.rows.size());
    for (size_t y = 0; y < rows.size(); ++y) rows[y] = pixels + y * stride;
    errors_.trap.Run([&] {
      for (size_t done = 0; done < rows.size();) {
        const JDIMENSION count =
            jpeg_read_scanlines(&codec_, &rows[done], static_cast<JDIMENSION>(rows.size() - done));
        if (count == 0) errors_.trap.Fail("it has fewer rows than its header says");
        done += count;
      }
    });
    if (is_cmyk) CmykToRgb(pixels, rows.size() * columns.size());
    const uint64_t left = region.columns.begin - columns.begin;
    return {pixels + 3 * left, {rows.size(), region.columns.size()}, 3 * columns.size()};
  }

 private:
  // Moves to the region's first row, and returns the columns that each row will have.
  Range Start(Region region) {
    // Subsampled color is interpolated from its neighbours, so a crop's outermost pixels would
    // differ from those of the whole image.
    const uint64_t margin = codec_.max_h_samp_factor > 1 ? 8 : 0;
    auto left =
        static_cast<JDIMENSION>(region.columns.begin - std::min(region.columns.begin, margin));
    JDIMENSION width = 0;
    errors_.trap.Run([&] {
      jpeg_start_decompress(&codec_);
      width = std::min(static_cast<JDIMENSION>(region.columns.end + margin), codec_.output_width) -
              left;
      jpeg_crop_scanline(&codec_, &left, &width);
      if (region.rows.begin > 0)
        jpeg_skip_scanlines(&codec_, static_cast<JDIMENSION>(region.rows.begin));
    });
    return {left, left + width};
  }

  JpegErrors errors_;
  jpeg_decompress_struct codec_{};
  jpeg_progress_mgr monitor_{};
};

}  // namespace

std::unique_ptr<ImageReader> OpenJpeg(ByteSpan file) {
  auto reader = std::make_unique<JpegReader>();
  reader->Open(file);
  return reader;
}

std::string EncodeJpeg(RgbView pixels, int quality) {
  JpegErrors errors;
  jpeg_compress_struct codec{};
  errors.Attach(codec);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  const auto release = [&](jpeg_compress_struct* /*codec*/) {
    jpeg_destroy_compress(&codec);
    std::free(bytes);
  };
  const std::unique_ptr<jpeg_compress_struct, decltype(release)> owner(&codec, release);
  errors.trap.Run([&] {
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &bytes, &size);
    codec.image_height = static_cast<JDIMENSION>(pixels.size.height);
    codec.image_width = static_cast<JDIMENSION>(pixels.size.width);
    codec.input_components = 3;
    codec.in_color_space = JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, quality, TRUE);
    jpeg_start_compress(&codec, TRUE);
    for (uint64_t y = 0; y < pixels.size.height; ++y) {
      auto* row = const_cast<uint8_t*>(pixels.Row(y));  // libjpeg only reads it
      jpeg_write_scanlines(&codec, &row, 1);
    }
    jpeg_finish_compress(&codec);
  });
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace headrace
