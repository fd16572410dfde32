// Dataset.images, and the decoder behind headrace.compat.mxnet.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "headrace/dataset.h"
#include "image/sources.h"
#include "image/transformer.h"
#include "python/src/bindings.h"

namespace headrace::python {
namespace {

using namespace nb::literals;

// Returns the whole image as an array of (height, width, channels). With `keeps_gray`, a gray file
// has one channel whatever `options` say.
nb::object DecodeWholeImage(const nb::bytes& file, ImageOptions options, bool keeps_gray) {
  const ByteSpan bytes = FromBytes(file);
  const auto pixels = std::make_shared<Buffer>();
  Dimensions size;
  {
    const ReleaseGil release;
    const std::unique_ptr<ImageReader> image = OpenImage(bytes);
    options.gray = options.gray || (keeps_gray && image->header().is_gray);
    ImageTransformer transformer(options);
    size = transformer.DimensionsOf(*image);
    transformer.Append(*image, PlanCrop(options, size, 0), *pixels);
  }
  return Array(pixels, *pixels, DType::kUInt8, {size.height, size.width, options.gray ? 1U : 3U});
}

}  // namespace

void BindImages(nb::module_& module) {
  nb::enum_<Crop>(module, "Crop")
      .value("center", Crop::kCenter)
      .value("random", Crop::kRandom)
      .value("none", Crop::kNone);
  nb::enum_<Interpolation>(module, "Interpolation")
      .value("bilinear", Interpolation::kBilinear)
      .value("bicubic", Interpolation::kBicubic)
      .value("nearest", Interpolation::kNearest);
  nb::class_<ImageSize>(module, "ImageSize").def(nb::init<uint32_t, uint32_t>());
  nb::class_<ImageOptions>(module, "ImageOptions")
      .def(nb::init<>())
      .def_rw("size", &ImageOptions::size, nb::for_setter("size"_a.none()))
      .def_rw("crop", &ImageOptions::crop)
      .def_rw("resize", &ImageOptions::resize, nb::for_setter("resize"_a.none()))
      .def_rw("scale", &ImageOptions::scale)
      .def_rw("ratio", &ImageOptions::ratio)
      .def_rw("flip", &ImageOptions::flip)
      .def_rw("interpolation", &ImageOptions::interpolation)
      .def_rw("gray", &ImageOptions::gray)
      .def("set_dtype",
           [](ImageOptions& options, std::string_view name) { options.dtype = ParseDType(name); })
      .def_rw("mean", &ImageOptions::mean)
      .def_rw("deviation", &ImageOptions::deviation)
      .def_rw("channels_first", &ImageOptions::channels_first)
      .def_rw("orient", &ImageOptions::orient)
      .def_rw("draft", &ImageOptions::draft)
      .def_rw("box_column", &ImageOptions::box_column)
      .def_rw("missing_on_damage", &ImageOptions::missing_on_damage)
      .def_rw("seed", &ImageOptions::seed);
  nb::borrow<nb::class_<Dataset>>(module.attr("Dataset"))
      .def("images", &Dataset::Images, WithoutGil());
  module.def("decode_image", DecodeWholeImage);
}

}  // namespace headrace::python
