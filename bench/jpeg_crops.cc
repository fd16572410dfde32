// libjpeg-turbo decoding given crops and nothing else: the floor under any pipeline that uses it.
// bench/photos.py loads this with ctypes, and calls it on several threads.
#include <cstdint>
#include <cstdio>
#include <vector>
// libjpeg's header needs <cstdio> before it.
#include <jpeglib.h>

// File i is the bytes from `offsets[i]` to `offsets[i + 1]`. Its box starts at `boxes[5 * i]`.
extern "C" [[gnu::visibility("default")]] void DecodeCrops(const uint8_t* files,
                                                           const int64_t* offsets,
                                                           const int32_t* boxes, int64_t count) {
  jpeg_decompress_struct codec{};
  jpeg_error_mgr errors{};
  codec.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&codec);
  std::vector<uint8_t> pixels;
  std::vector<JSAMPROW> rows;
  for (int64_t i = 0; i < count; ++i, boxes += 5) {
    jpeg_mem_src(&codec, files + offsets[i], offsets[i + 1] - offsets[i]);
    jpeg_read_header(&codec, TRUE);
    codec.out_color_space = JCS_RGB;
    jpeg_start_decompress(&codec);
    JDIMENSION left = boxes[1];
    JDIMENSION width = boxes[3];
    const JDIMENSION height = boxes[2];
    jpeg_crop_scanline(&codec, &left, &width);
    jpeg_skip_scanlines(&codec, boxes[0]);
    if (pixels.size() < size_t{3} * width * height) pixels.resize(size_t{3} * width * height);
    rows.resize(height);
    for (size_t y = 0; y < height; ++y) rows[y] = &pixels[3 * y * width];
    for (JDIMENSION y = 0; y < height;) y += jpeg_read_scanlines(&codec, &rows[y], height - y);
    jpeg_abort_decompress(&codec);
  }
  jpeg_destroy_decompress(&codec);
}
