// Small copies of images, in formats that a browser shows.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace headrace::report {

// Bytes in memory, row by row.
struct Pixels {
  const uint8_t* data;
  size_t width;
  size_t height;
  size_t channels;         // 1 for gray, 3 for RGB, 4 for RGBA
  bool is_planar = false;  // each channel is whole before the next
};

struct Thumbnail {
  std::string_view format{};  // as ImageFormat() gives it
  std::string file{};         // empty if there is a problem
  std::string_view problem{};
  // The size of the original, if it was decoded.
  size_t width = 0;
  size_t height = 0;
};

// Returns "JPEG", "PNG", "GIF" or "WebP" by a file's first bytes, or "".
std::string_view ImageFormat(std::string_view file);

// Shrinks an image, which is not empty, until neither side is longer than `side`.
Thumbnail MakeThumbnail(const Pixels& pixels, size_t side);

// Shrinks a JPEG, PNG or WebP file. A GIF is kept as it is, if it has at most `most_bytes`.
Thumbnail MakeThumbnail(std::string_view file, size_t side, size_t most_bytes);

}  // namespace headrace::report
