#include "views/images.h"

#include <algorithm>

#include "base/permutation.h"
#include "base/text.h"
#include "column/builder.h"
#include "image/sources.h"
#include "image/transformer.h"
#include "table/batches.h"

namespace headrace {
namespace {

// How the rows of a column hold their images: as files or as pixels, one to a row or a list of
// them.
class ImageColumn {
 public:
  // Throws UsageError if the field cannot hold images.
  explicit ImageColumn(const Field& field) : is_encoded_(field.type.dtype == DType::kBytes) {
    const std::vector<int64_t>& shape = field.type.shape;
    has_frames_ = shape.size() == (is_encoded_ ? 1 : 4);
    channels_ = !is_encoded_ && shape.size() > 2 ? shape.back() : 1;
    const bool are_pixels = field.type.dtype == DType::kUInt8 && shape.size() >= 2 &&
                            shape.size() <= 4 &&
                            (channels_ == 1 || channels_ == 3 || channels_ == 4);
    if (is_encoded_ ? shape.size() > 1 : !are_pixels) {
      throw UsageError(fmt::format(
          "images are bytes, or uint8 of (height, width) or (height, width, 1, 3 or 4 channels), "
          "or a list of those, but column {} is {}",
          Quoted(field.name), ToString(field.type)));
    }
  }

  [[nodiscard]] bool is_encoded() const { return is_encoded_; }
  [[nodiscard]] bool has_frames() const { return has_frames_; }

  // Returns the numbers of a row's images, counted across the column.
  [[nodiscard]] Range ImagesOf(const Column& column, uint64_t row) const {
    return has_frames_ ? ItemsBelow(column, 0, {row, row + 1}) : Range{row, row + 1};
  }

  // Throws DataError.
  [[nodiscard]] std::unique_ptr<ImageReader> Open(const Column& column, uint64_t image) const {
    if (is_encoded_) return OpenImage(AsBytes(column.String(image)));
    const size_t dim = has_frames_ ? 1 : 0;
    const Range rows = ItemsBelow(column, dim, {image, image + 1});
    uint64_t width = 0;
    for (uint64_t row = rows.begin; row < rows.end; ++row) {
      const uint64_t own = ItemsBelow(column, dim + 1, {row, row + 1}).size();
      if (std::exchange(width, own) != own && row > rows.begin)
        throw DataError("the rows of the image differ in length");
    }
    const uint64_t first = ValuesBelow(column, dim, {image, image + 1}).begin;
    return OpenPixels(column.Values<uint8_t>().data() + first, {rows.size(), width}, channels_);
  }

 private:
  bool is_encoded_;
  bool has_frames_;
  int64_t channels_;
};

// Returns the shape of one image of that height and width, after that of a list of `frames`.
std::vector<int64_t> PixelShape(const ImageOptions& options, std::optional<int64_t> frames,
                                int64_t height, int64_t width) {
  const int64_t channels = options.gray ? 1 : 3;
  std::vector<int64_t> shape = options.channels_first ? std::vector{channels, height, width}
                                                      : std::vector{height, width, channels};
  if (frames) shape.insert(shape.begin(), *frames);
  return shape;
}

Schema SchemaWithPixels(Schema schema, size_t field, const ImageOptions& options) {
  Feature& type = schema[field].type;
  const bool has_frames = ImageColumn(schema[field]).has_frames();
  const Dimensions size = CropDimensions(options.size.value_or(ImageSize()));
  const auto length = [&](uint64_t side) {
    return options.size ? static_cast<int64_t>(side) : kRagged;
  };
  type = {options.dtype,
          PixelShape(options, has_frames ? std::optional(type.shape[0]) : std::nullopt,
                     length(size.height), length(size.width)),
          type.nullable || options.missing_on_damage};
  if (const std::string_view problem = TypeProblem(type); !problem.empty())
    throw UsageError(
        fmt::format("the pixels of column {}: {}", Quoted(schema[field].name), problem));
  if (options.box_column.empty()) return schema;
  if (std::ranges::count(schema, options.box_column, &Field::name) > 0 ||
      !IsUtf8(options.box_column))
    throw UsageError(
        fmt::format("box_column must be a new name, but it is {}", Quoted(options.box_column)));
  const bool is_nullable = type.nullable;
  schema.push_back({options.box_column, {DType::kInt32, {5}, is_nullable}});
  return schema;
}

class PixelRowReader final : public TableReader {
 public:
  PixelRowReader(const Table& base, size_t field, const ImageOptions& options, uint64_t epoch)
      : base_(base.NewReader(epoch)),
        base_schema_(*base.schema()),
        field_(field),
        options_(options),
        epoch_(epoch),
        layout_(base_schema_[field]),
        source_(std::make_shared<Column>(base_schema_[field].type)),
        transformer_(options),
        file_bytes_(std::clamp<uint64_t>(kFileMegabytes / base.threads(), 1, 32) << 20) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    // The other columns pass through, so the base appends to them itself.
    std::vector<std::shared_ptr<Column>> read(
        columns.begin(), columns.begin() + static_cast<ptrdiff_t>(base_schema_.size()));
    read[field_] = source_;
    Column* const boxes = columns.size() > read.size() ? columns.back().get() : nullptr;
    while (!rows.empty()) {
      const std::span<const uint64_t> some = rows.first(std::min(rows.size(), RowsAtOnce()));
      source_->Clear();
      base_->Read(some, read);
      files_at_once_ = std::clamp<uint64_t>(
          file_bytes_ / CeilDiv(source_->values.size() + 1, some.size()), 1, kMostFiles);
      for (size_t i = 0; i < some.size(); ++i) AppendRow(some[i], i, *columns[field_], boxes);
      rows = rows.subspan(some.size());
    }
  }

  // Only the files could tell how many frames and pixels they hold, so those are estimated.
  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    constexpr uint64_t kUsualCompression = 16;
    base_->Measure(rows, sizes);
    const bool is_fixed =
        options_.size && (!layout_.has_frames() || source_->type.shape[0] != kRagged);
    const uint64_t growth =
        is_fixed ? 1 : SizeOf(options_.dtype) * (layout_.is_encoded() ? kUsualCompression : 3);
    const uint64_t fixed = FixedRowSize(base_schema_);
    for (uint64_t& size : std::span(sizes, rows.size())) size = (size + fixed) * growth;
  }

  Location Locate(uint64_t row) override { return base_->Locate(row); }

 private:
  // All threads together hold about so much of the images' files.
  static constexpr uint64_t kFileMegabytes = 128;
  static constexpr uint64_t kMostFiles = 256;

  // Large pixels are read a few rows at a time, so that they are still in the CPU's cache when they
  // are resized. Files are read together, which lets a disk or a store fetch them at once.
  [[nodiscard]] size_t RowsAtOnce() const {
    constexpr uint64_t kCacheBytes = 256 << 10;
    if (layout_.is_encoded()) return files_at_once_;
    return source_->offsets.empty() ? CeilDiv(kCacheBytes, FixedRowSize(base_schema_)) : 4;
  }

  // Appends row `row` of the view, which is row `i` of `source_`.
  void AppendRow(uint64_t row, size_t i, Column& pixels, Column* boxes) {
    CheckInterrupt();
    const size_t before = pixels.values.size();
    std::optional<CropPlan> plan;
    try {
      if (source_->IsValid(i)) plan = AppendValues(row, i, pixels.values);
    } catch (const DataError& error) {
      if (!options_.missing_on_damage) {
        throw DataError(Locate(row),
                        fmt::format("row {}, column {}: {}", row, Quoted(base_schema_[field_].name),
                                    error.problem()));
      }
      pixels.values.Resize(before);
    }
    if (!plan) {
      ColumnBuilder(pixels).AppendMissing();
      if (boxes != nullptr) ColumnBuilder(*boxes).AppendMissing();
      return;
    }
    AppendStructure(layout_.ImagesOf(*source_, i).size(), plan->size(), pixels);
    if (boxes == nullptr) return;
    ColumnBuilder(*boxes).BeginRow();
    boxes->values.AppendValue(plan->rows.length > 0 ? plan->Box() : std::array<int32_t, 5>{});
  }

  // Returns the plan that all the row's frames share, which is empty if the row has none.
  CropPlan AppendValues(uint64_t row, size_t i, Buffer& values) {
    // The salt keeps a crop independent of Batch.seeds, whose seed is often the same number.
    constexpr uint64_t kSalt = 0x696d61676573;
    const Range images = layout_.ImagesOf(*source_, i);
    CropPlan plan;
    Dimensions first;
    for (uint64_t number = images.begin; number < images.end; ++number) {
      const std::unique_ptr<ImageReader> image = layout_.Open(*source_, number);
      const Dimensions size = transformer_.DimensionsOf(*image);
      if (number == images.begin) {
        first = size;
        plan = PlanCrop(options_, size, RowSeed(options_.seed ^ kSalt, epoch_, row));
      } else if (size != first) {
        throw DataError(fmt::format("frame {} is {} x {} pixels, but the first is {} x {}",
                                    number - images.begin, size.width, size.height, first.width,
                                    first.height));
      }
      transformer_.Append(*image, plan, values);
    }
    return plan;
  }

  // Appends the validity and the offsets of a row whose values are there already.
  void AppendStructure(uint64_t frames, Dimensions size, Column& pixels) const {
    ColumnBuilder builder(pixels);
    builder.BeginRow();
    const std::vector<int64_t> shape = PixelShape(
        options_, layout_.has_frames() ? std::optional(static_cast<int64_t>(frames)) : std::nullopt,
        static_cast<int64_t>(size.height), static_cast<int64_t>(size.width));
    int64_t lists = 1;
    for (size_t dim = 0; dim < pixels.offsets.size(); lists *= shape[dim++]) {
      for (int64_t list = 0; list < lists; ++list) builder.AppendList(dim, shape[dim]);
    }
  }

  std::unique_ptr<TableReader> base_;
  const Schema& base_schema_;
  size_t field_;
  const ImageOptions& options_;
  uint64_t epoch_;
  ImageColumn layout_;
  std::shared_ptr<Column> source_;
  ImageTransformer transformer_;
  uint64_t file_bytes_;         // this thread's share of kFileMegabytes
  uint64_t files_at_once_ = 8;  // until their size is known
};

// Calls `visit` with each of the options that is one number, in the order of a recipe.
template <class Options, class Visit>
void ForEachNumber(Options& options, Visit visit) {
  const auto each = [&](auto&... numbers) { (visit(numbers), ...); };
  each(options.crop, options.scale[0], options.scale[1], options.ratio[0], options.ratio[1],
       options.flip, options.interpolation, options.gray, options.dtype, options.channels_first,
       options.orient, options.draft, options.missing_on_damage, options.seed);
}

class ImageView final : public View {
 public:
  ImageView(TablePtr from, size_t field, ImageOptions options)
      : View(std::move(from)),
        field_(field),
        options_(std::move(options)),
        schema_(
            std::make_shared<const Schema>(SchemaWithPixels(*base()->schema(), field, options_))) {
    own_traits().changes_with_epoch |= options_.flip || options_.crop == Crop::kRandom;
  }

  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<PixelRowReader>(*base(), field_, options_, epoch);
  }

  // The rows and their order are the base's, so a job can resume at another resolution.
  [[nodiscard]] uint64_t fingerprint() const override { return base()->fingerprint(); }

  void Save(Recipe& recipe) const override {
    const ImageSize size = options_.size.value_or(ImageSize());
    const ImageSize resize = options_.resize.value_or(ImageSize());
    SaveAs(ViewKind::kImages,
           std::array<uint64_t, 5>{field_, size.height, size.width, resize.height, resize.width},
           recipe);
    ForEachNumber(options_, [&](auto number) { recipe.bytes.AppendValue(number); });
    for (const std::vector<double>& values : {options_.mean, options_.deviation})
      AppendSized(std::as_bytes(std::span(values)), recipe.bytes);
    AppendText(options_.box_column, recipe.bytes);
  }

 private:
  // Columns that only pass through come from the base, with no image decoded.
  [[nodiscard]] TablePtr Narrowed(const Schema& kept) const override {
    const bool needs_images = std::ranges::any_of(kept, [&](const Field& field) {
      return field.name == (*schema_)[field_].name || field.name == options_.box_column;
    });
    return needs_images ? shared_from_this() : base()->WithColumns(std::nullopt, kept);
  }

  size_t field_;
  ImageOptions options_;
  std::shared_ptr<const Schema> schema_;
};

}  // namespace

TablePtr DecodeImages(TablePtr base, size_t field, ImageOptions options) {
  RequireOnHost(*base, "images");
  CheckImageOptions(options);
  return std::make_shared<ImageView>(std::move(base), field, std::move(options));
}

TablePtr RestoreImages(const SavedView& saved) {
  saved.Expect(5);
  const auto size_at = [&](size_t i) {
    const ImageSize size{static_cast<uint32_t>(saved.numbers[i]),
                         static_cast<uint32_t>(saved.numbers[i + 1])};
    return size.height > 0 ? std::optional(size) : std::nullopt;
  };
  ImageOptions options{.size = size_at(1), .resize = size_at(3)};
  ForEachNumber(options, [&]<class T>(T& number) {
    number = static_cast<T>(
        saved.rest.Read<std::conditional_t<sizeof(T) == 1, uint8_t, T>>("an option"));
  });
  for (std::vector<double>* values : {&options.mean, &options.deviation}) {
    for (ByteCursor in(saved.rest.Sized("a list")); !in.empty();)
      values->push_back(in.Read<double>("a number"));
  }
  options.box_column = saved.rest.Text("a name");
  if (saved.numbers[0] >= saved.bases[0]->schema()->size() || options.crop > Crop::kNone ||
      options.interpolation > Interpolation::kNearest || options.dtype > DType::kString)
    ThrowUnfitParts();
  return DecodeImages(saved.bases[0], saved.numbers[0], std::move(options));
}

}  // namespace headrace
