#include "formats/images/format.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/fingerprint.h"
#include "base/lazy.h"
#include "base/progress.h"
#include "base/text.h"
#include "column/by_column.h"
#include "formats/images/class_folders.h"
#include "io/hash_sample.h"
#include "io/paths.h"
#include "io/read_plan.h"
#include "io/text_lines.h"
#include "payload/image_record.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

struct ImageFile {
  fs::path path;
  uint64_t id;
  std::vector<double> labels;
};

// A line of a .lst holds an index, labels and a path, with tabs between them: the path may hold
// spaces.
ImageFile ParseLine(std::string_view line, const fs::path& root) {
  std::vector<std::string_view> fields;
  for (size_t at = 0; at <= line.size();) {
    const size_t end = std::min(line.find('\t', at), line.size());
    fields.push_back(Trimmed(line.substr(at, end - at)));
    at = end + 1;
  }
  const std::optional<uint64_t> id = ParseWhole(fields[0]);
  if (fields.size() < 3 || !id)
    throw DataError("expected an index, labels and a path, with tabs between them; found " +
                    Quoted(line.substr(0, 60)));
  ImageFile image{PathInside(root, fields.back()), *id, {}};
  for (const std::string_view text : std::span(fields).subspan(1, fields.size() - 2)) {
    double label = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), label);
    if (error != std::errc() || end != text.end())
      throw DataError(fmt::format("the label {} is not a number", Quoted(text)));
    image.labels.push_back(RoundLabel(label));
  }
  return image;
}

class ImageFileTable final : public FileTable {
 public:
  // `listing` is what an earlier table over the same folders found there.
  ImageFileTable(Opening given, std::optional<uint64_t> listing) : FileTable(std::move(given)) {
    if (!opening().folders.empty()) ListClassFolders(listing);
    for (const auto& list : opening().files) {
      const fs::path root = opening().options.image_root.empty() ? list->path().parent_path()
                                                                 : opening().options.image_root;
      ForEachLine(*list, [&](std::string_view line) { images_.push_back(ParseLine(line, root)); });
    }
    Tally labels;
    bool are_classes = true;
    for (const ImageFile& image : images_) {
      labels.Add(image.labels.size());
      are_classes =
          are_classes && image.labels.size() == 1 && image.labels[0] == std::floor(image.labels[0]);
    }
    const uint64_t rows = images_.size();
    stored_ = {{"label",
                {are_classes ? DType::kInt64 : DType::kFloat32},
                rows,
                labels.total,
                std::min(labels.fewest, labels.most),
                labels.most},
               {"id", {DType::kUInt64}, rows, rows, 1, 1},
               {"image", {DType::kBytes}, rows, rows, 1, 1}};
    labels.AddDimension(stored_[0].type.shape);
    schema_ = std::make_shared<const Schema>(opening().Choose(SchemaOf(stored_)));
  }

  [[nodiscard]] uint64_t rows() const override { return images_.size(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t /*epoch*/) const override {
    return std::make_unique<Reader>(*this);
  }

  [[nodiscard]] std::vector<fs::path> InputFiles() const override {
    std::vector<fs::path> paths = FileTable::InputFiles();
    for (const ImageFile& image : images_) paths.push_back(image.path);
    return paths;
  }

  // The hash covers every name and label, and a few of the images.
  [[nodiscard]] uint64_t fingerprint() const override {
    return fingerprint_.Get([&] {
      ListHash hash;
      for (size_t i = 0; i < images_.size(); ++i) {
        const ImageFile& image = images_[i];
        hash.Add(HashBytes(std::as_bytes(std::span(image.labels)),
                           HashBytes(AsBytes(image.path.filename().native()), image.id)));
        if (i % (images_.size() / 16 + 1) == 0) hash.Add(HashSample(*FileSource::Open(image.path)));
      }
      return hash.value;
    });
  }

  [[nodiscard]] DatasetInfo Describe() const override {
    std::vector<ColumnSummary> columns = stored_;
    ProgressMeter meter("measuring", ProgressUnit::kRows, rows());
    for (const ImageFile& image : images_) {
      CheckInterrupt();
      columns.back().stored_bytes += FileSource::Open(image.path)->size();
      meter.Advance(1);
    }
    DatasetInfo info{opening().options.format,    "",     rows(),
                     columns.back().stored_bytes, rows(), Opening::Summaries(columns, *schema_)};
    const auto& classes = traits().classes;
    for (size_t label = 0; classes && label < classes->size(); ++label)
      info.notes.push_back(fmt::format("label {} is {}", label, Printable((*classes)[label])));
    return info;
  }

 private:
  [[nodiscard]] TablePtr Reopen(Opening again) const override {
    return std::make_shared<ImageFileTable>(std::move(again), listing_);
  }
  void SaveState(Recipe& recipe) const override { recipe.bytes.AppendValue(listing_); }

  class Reader final : public TableReader {
   public:
    explicit Reader(const ImageFileTable& table) : table_(table) {}

    void Read(std::span<const uint64_t> rows,
              std::span<const std::shared_ptr<Column>> columns) override {
      const auto image = [&](size_t i) -> const ImageFile& { return table_.images_[rows[i]]; };
      const bool reads_files = std::ranges::count(*table_.schema_, "image", &Field::name) > 0;
      const Objects objects = reads_files ? OpenObjects(rows) : Objects();
      ReadPlan plan;
      for (const auto& object : objects) plan.Add(*object, {0, object->size()});
      plan.Fetch();
      AppendByColumn(
          *table_.schema_, rows.size(), columns,
          [&](size_t i, const std::string& name, ColumnBuilder& builder) {
            Append(name, image(i), objects.empty() ? nullptr : objects[i], builder);
          },
          [&](size_t i) { return Location{image(i).path}; });
    }

    void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
      const Objects objects = OpenObjects(rows);
      for (size_t i = 0; i < rows.size(); ++i)
        sizes[i] = objects.empty() ? SizeOrZero(table_.images_[rows[i]].path) : objects[i]->size();
    }

    Location Locate(uint64_t row) override { return {table_.images_[row].path}; }

   private:
    using Objects = std::vector<std::shared_ptr<const FileSource>>;

    // Opens the rows' files all at once if they are remote, and else none: a local file is opened
    // only while it is read.
    [[nodiscard]] Objects OpenObjects(std::span<const uint64_t> rows) const {
      if (rows.empty() || !IsUrl(table_.images_[rows[0]].path)) return {};
      std::vector<fs::path> paths;
      for (const uint64_t row : rows) paths.push_back(table_.images_[row].path);
      return FileSource::OpenAll(paths);
    }

    void Append(const std::string& name, const ImageFile& image,
                std::shared_ptr<const FileSource> file, ColumnBuilder& builder) {
      if (name == "label")
        return builder.AppendNumberRow(
            {DType::kFloat64, std::as_bytes(std::span(image.labels)).data(), image.labels.size()});
      if (name == "id")
        return builder.AppendNumberRow(
            {DType::kUInt64, reinterpret_cast<const std::byte*>(&image.id), 1});
      if (name != "image") return builder.AppendMissing();
      if (!file) file = FileSource::Open(image.path);
      builder.AppendOneString(AsText(file->View(0, file->size(), bytes_)));
    }

    const ImageFileTable& table_;
    Buffer bytes_;
  };

  // The folders are listed anew for a copy of the data set, where one more image or class would
  // shift rows and labels.
  void ListClassFolders(std::optional<uint64_t> earlier) {
    ClassFolders found(opening());
    for (auto& [path, label] : found.images) {
      listing_ = HashBytes(AsBytes(WithoutTags(path)), listing_ + label);
      images_.push_back({std::move(path), images_.size(), {static_cast<double>(label)}});
    }
    if (earlier.value_or(listing_) != listing_) {
      throw DataError(
          {opening().folders[0]},
          "images or classes have been added, removed or renamed since the data set was "
          "opened; open it again");
    }
    for (std::string& warning : found.warnings) Warn(std::move(warning));
    own_traits().classes = std::make_shared<std::vector<std::string>>(std::move(found.classes));
  }

  uint64_t listing_ = 0;  // a hash of the paths and labels of the images in class folders
  Lazy<uint64_t> fingerprint_;
  std::vector<ImageFile> images_;
  std::vector<ColumnSummary> stored_;
  std::shared_ptr<const Schema> schema_;
};

bool IsImageList(const FileSource& file, ByteSpan /*head*/) {
  return LowerCase(file.path().extension().native()) == ".lst";
}

TablePtr OpenImageFiles(Opening opening) {
  if (!opening.options.payload.empty()) throw UsageError("image files have no payloads");
  return std::make_shared<ImageFileTable>(std::move(opening), std::nullopt);
}

TablePtr RestoreImageFiles(Opening opening, ByteCursor& state) {
  if (opening.files.empty() == opening.folders.empty()) ThrowUnfitParts();
  return std::make_shared<ImageFileTable>(std::move(opening), state.Read<uint64_t>("a hash"));
}

}  // namespace

const Format kImageFilesFormat = {.name = "images",
                                  .opens_folders = true,
                                  .recognizes = IsImageList,
                                  .open = OpenImageFiles,
                                  .restore = RestoreImageFiles};

}  // namespace headrace
