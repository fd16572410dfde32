// Image files, and all that we do around their decoders: markers, EXIF, crops, filters and kernels.
#include "column/types.h"
#include "image/jpeg.h"
#include "image/png.h"
#include "image/sources.h"
#include "image/transformer.h"
#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

using namespace std::string_literals;

Strings Seeds() {
  Buffer pixels;
  const RgbView rgb = AllocateRgb({19, 35}, pixels);
  for (size_t i = 0; i < pixels.size(); ++i) pixels.As<uint8_t>()[i] = static_cast<uint8_t>(i / 9);
  const std::string jpeg = EncodeJpeg(rgb, 30);
  const std::string exif = "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0"s;
  const std::string turned = jpeg.substr(0, 2) + "\xff\xe1\0"s +
                             static_cast<char>(exif.size() + 2) + exif + jpeg.substr(2);
  // One lossless pixel.
  const std::string webp =
      "RIFF\x1a\0\0\0WEBPVP8L\x0d\0\0\0\x2f\0\0\0\x10\x07\x10\x11\x11\x88\x88\xfe\x07\0"s;
  Strings seeds;
  for (const std::string& file : {jpeg, turned, webp, EncodePng(pixels.bytes(), rgb.size),
                                  EncodePng(pixels.bytes().first(64), {4, 4})}) {
    for (const unsigned way : {0U, 1U, 2U})
      seeds.push_back(Seed({way, way, 7, 4, 9, 8 * way + 3, way}, {file}));
    Require(Accepts([&] { OpenImage(AsBytes(file)); }), "a seed is an image");
  }
  return seeds;
}

ImageOptions ChooseOptions(Input& input) {
  ImageOptions options;
  options.crop = static_cast<Crop>(input.Choice(3));
  options.interpolation = static_cast<Interpolation>(input.Choice(3));
  options.size = ImageSize{1 + input.Choice(40), input.Choice(40)};
  const unsigned resize = input.Choice(60);
  if (options.crop == Crop::kCenter && resize > 0) options.resize = ImageSize{resize};
  unsigned flags = input.Choice(64);
  for (bool* flag :
       {&options.orient, &options.draft, &options.flip, &options.gray, &options.channels_first}) {
    *flag = flags % 2 == 1;
    flags /= 2;
  }
  options.dtype = flags == 1 ? DType::kFloat16 : DType::kUInt8;
  options.seed = input.Choice(256);
  return options;
}

void Run(Input input) {
  constexpr uint64_t kQuickPixels = 1 << 18;
  const ImageOptions options = ChooseOptions(input);
  const std::vector<std::byte> file = Exact(input.Rest());
  Accepts([&] {
    const std::unique_ptr<ImageReader> image = OpenImage(file);
    ImageTransformer transformer(options);
    const Dimensions size = transformer.DimensionsOf(*image);
    if (size.height * size.width > kQuickPixels) return;
    const CropPlan plan = PlanCrop(options, size, options.seed);
    Buffer direct;
    transformer.Append(*image, plan, direct);
    Require(direct.size() == plan.rows.length * plan.columns.length * (options.gray ? 1 : 3) *
                                 SizeOf(options.dtype),
            "the values fill the planned shape");
    if (options.draft) return;

    const ImageOptions whole{.orient = options.orient};
    Buffer pixels;
    ImageTransformer(whole).Append(*OpenImage(file), PlanCrop(whole, size, 0), pixels);
    // libjpeg guesses what a progressive file leaves out from the blocks around, if it has them.
    if (AsText(file).find("\xff\xc2") != std::string_view::npos ||
        AsText(file).find("\xff\xca") != std::string_view::npos)
      return;
    Buffer again;
    transformer.Append(*OpenPixels(pixels.As<uint8_t>().data(), size, 3), plan, again);
    Require(TextOf(direct) == TextOf(again), "a crop has the pixels of the whole image");
  });
}

}  // namespace

const Target kImages{"images", Seeds, Run};

}  // namespace headrace::fuzz
