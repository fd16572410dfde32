// Finding the images in a sample, and what they are images of.
#pragma once

#include <vector>

#include "report/sample.h"
#include "report/thumbnail.h"

namespace headrace::report {

struct GalleryLimits {
  size_t galleries;
  size_t pictures;  // in each gallery
  size_t side;      // of a thumbnail, in pixels
  size_t bytes;     // of all thumbnails
};

struct Picture {
  Sample::Row row;
  Thumbnail thumbnail;
};

struct Gallery {
  size_t field;
  std::vector<Picture> pictures{};
};

// Makes a gallery for each column that holds images: image files, or uint8 arrays of (height,
// width), (height, width, channels) or (channels, height, width). A row with several images shows
// its first.
std::vector<Gallery> MakeGalleries(const Sample& sample, GalleryLimits limits);

// Returns the columns, two at most, whose names say that they are labels or captions.
std::vector<size_t> FindLabels(const Schema& schema);

}  // namespace headrace::report
