#include "report/gallery.h"

#include <array>

#include "base/text.h"
#include "column/builder.h"

namespace headrace::report {
namespace {

bool AreChannels(size_t length) { return length == 1 || length == 3 || length == 4; }

// Returns whether these could be an image's sides. A table of small numbers, unlike an image, is
// long and thin, or tiny.
bool AreSides(size_t height, size_t width) {
  return std::min(height, width) >= 8 && std::max(height, width) <= 16 * std::min(height, width);
}

std::optional<Pixels> FirstArray(const Column& column, size_t row) {
  const size_t rank = column.type.shape.size();
  if (column.type.dtype != DType::kUInt8 || rank < 2) return std::nullopt;
  // Follow the first item down through the dimensions, noting its length and its values at each.
  std::vector<size_t> lengths;
  std::vector<Range> values;
  Range item{row, row + 1};
  for (size_t dim = 0; dim < rank; ++dim) {
    values.push_back(ValuesBelow(column, dim, item));
    const Range below = ItemsBelow(column, dim, item);
    if (below.size() == 0) return std::nullopt;
    lengths.push_back(below.size());
    item = {below.begin, below.begin + 1};
  }
  const auto from_end = [&](size_t place) { return place <= rank ? lengths[rank - place] : 0; };
  const uint8_t* data = column.Values<uint8_t>().data() + values[0].begin;
  Pixels pixels{data, from_end(1), from_end(2), 1};
  size_t image_rank = 3;
  if (rank > 2 && AreChannels(from_end(1))) {
    pixels = {data, from_end(2), from_end(3), from_end(1)};
  } else if (from_end(3) == 3) {
    pixels = {data, from_end(1), from_end(2), 3, true};
  } else {
    image_rank = 2;
  }
  const bool is_whole =
      values[rank - image_rank].size() == pixels.width * pixels.height * pixels.channels;
  return is_whole && AreSides(pixels.height, pixels.width) ? std::optional(pixels) : std::nullopt;
}

std::string_view FirstFile(const Column& column, size_t row) {
  if (column.type.dtype != DType::kBytes) return {};
  const Range values = ValuesBelow(column, 0, {row, row + 1});
  return values.size() > 0 ? column.String(values.begin) : std::string_view();
}

// Returns the rows to show in the column's gallery, or none if most are not images. Rows whose
// bytes are not an image are kept, so that the page shows the problem.
std::vector<Sample::Row> RowsWithImages(const Sample& sample, size_t field) {
  std::vector<Sample::Row> rows;
  size_t images = 0;
  for (const Sample::Row& row : sample.rows) {
    const Column& column = sample.ColumnOf(row, field);
    if (!column.IsValid(row.index)) continue;
    const std::string_view file = FirstFile(column, row.index);
    const bool is_image = !ImageFormat(file).empty() || FirstArray(column, row.index);
    if (is_image || !file.empty()) rows.push_back(row);
    images += is_image ? 1 : 0;
  }
  if (2 * images < rows.size()) rows.clear();
  return rows;
}

}  // namespace

std::vector<Gallery> MakeGalleries(const Sample& sample, GalleryLimits limits) {
  std::vector<Gallery> galleries;
  for (size_t field = 0; field < sample.schema->size() && galleries.size() < limits.galleries;
       ++field) {
    Gallery gallery{field};
    for (const Sample::Row& row : SpreadOut(RowsWithImages(sample, field), limits.pictures)) {
      CheckInterrupt();
      const Column& column = sample.ColumnOf(row, field);
      const std::optional<Pixels> array = FirstArray(column, row.index);
      Thumbnail thumbnail =
          array ? MakeThumbnail(*array, limits.side)
                : MakeThumbnail(FirstFile(column, row.index), limits.side, limits.bytes);
      if (thumbnail.file.size() > limits.bytes) thumbnail = {.problem = "no room on this page"};
      limits.bytes -= thumbnail.file.size();
      gallery.pictures.push_back({row, std::move(thumbnail)});
    }
    if (!gallery.pictures.empty()) galleries.push_back(std::move(gallery));
  }
  return galleries;
}

std::vector<size_t> FindLabels(const Schema& schema) {
  constexpr size_t kMost = 2;
  constexpr std::array<std::string_view, 7> kWords = {"label",   "class", "category",   "target",
                                                      "caption", "text",  "instruction"};
  std::vector<size_t> labels;
  for (const std::string_view word : kWords) {
    for (size_t field = 0; field < schema.size() && labels.size() < kMost; ++field) {
      const std::string name = LowerCase(schema[field].name);
      const bool says_so = name.find(word) != std::string::npos || name == "y";
      if (says_so && schema[field].type.shape.size() <= 1 && std::ranges::count(labels, field) == 0)
        labels.push_back(field);
    }
  }
  return labels;
}

}  // namespace headrace::report
