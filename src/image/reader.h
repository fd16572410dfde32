// The interface between an image's source and the code that crops and resizes it.
#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace headrace {

// The most pixels that an image may have. Cameras reach 200 million.
inline constexpr uint64_t kMostPixels = uint64_t{1} << 28;

struct Dimensions {
  uint64_t height = 0;
  uint64_t width = 0;

  bool operator==(const Dimensions&) const = default;
};

// A rectangle of an image.
struct Region {
  Range rows;
  Range columns;
};

// Pixels of three bytes each: red, green and blue. They lie in a Buffer, so kernels may read
// Buffer::kSlack bytes past the last one.
struct RgbView {
  [[nodiscard]] const uint8_t* Row(uint64_t y) const { return data + y * stride; }
  [[nodiscard]] RgbView Within(Region region) const {
    return {Row(region.rows.begin) + 3 * region.columns.begin,
            {region.rows.size(), region.columns.size()},
            stride};
  }

  const uint8_t* data;
  Dimensions size;
  uint64_t stride;  // in bytes, from one row to the next
};

// Sizes `buffer` for an image with no gaps between its rows, and returns the view of that image.
inline RgbView AllocateRgb(Dimensions size, Buffer& buffer) {
  buffer.Resize(3 * size.height * size.width);
  return {buffer.As<uint8_t>().data(), size, 3 * size.width};
}

// One image, whose header has been read. The image's bytes must outlive the reader.
class ImageReader {
 public:
  struct Header {
    Dimensions size{};  // as stored; neither side is 0
    bool is_gray = false;
    unsigned most_shrink = 1;  // the largest power of two by which Read() can scale it down
    ByteSpan exif{};           // from its TIFF header on; empty if it has none
  };

  ImageReader() = default;
  ImageReader(const ImageReader&) = delete;
  ImageReader& operator=(const ImageReader&) = delete;
  virtual ~ImageReader() = default;

  [[nodiscard]] const Header& header() const { return header_; }

  // Returns a region, which is not empty, of the image as it is with each side divided by `shrink`
  // and rounded up. The result may lie in `scratch`. Call this at most once. Throws DataError.
  virtual RgbView Read(Region region, unsigned shrink, Buffer& scratch) = 0;

 protected:
  void SetHeader(const Header& header) { header_ = header; }

 private:
  Header header_;
};

}  // namespace headrace
