#include "views/windows.h"

#include "base/fingerprint.h"
#include "base/progress.h"
#include "base/text.h"
#include "cuda/gather.h"
#include "table/batches.h"
#include "views/lists.h"
#include "views/row_views.h"

namespace headrace {
namespace {

constexpr std::string_view kStartsColumn = "document_starts";

// Marks each row whose value in the column `field` equals that of the last row before it that has
// any values to join. `lengths` has a part for each row, as long as its list.
std::vector<bool> FindContinuations(const Table& table, size_t field, const Partition& lengths) {
  const Field& document = (*table.schema())[field];
  const size_t size = SizeOf(document.type.dtype);
  const TablePtr alone = table.WithColumns(std::nullopt, {document});
  ProgressMeter meter("finding documents", ProgressUnit::kRows, lengths.parts());
  BatchStream batches = ScanRows(*alone);
  std::vector<bool> continues(lengths.parts());
  std::string previous;
  uint64_t row = 0;
  while (const std::optional<Batch> batch = batches.Next()) {
    const std::string_view values = AsText(batch->columns[0]->values.bytes());
    for (size_t i = 0; i < batch->num_rows && row < lengths.parts(); ++i, ++row) {
      if (lengths[row].size() == 0) continue;
      continues[row] = values.substr(i * size, size) == previous;
      previous = values.substr(i * size, size);
    }
    meter.Advance(batch->num_rows);
  }
  return continues;
}

class WindowReader final : public TableReader, DeviceReader {
 public:
  WindowReader(const ListColumn& lists, uint64_t epoch, const WindowMap& map,
               const std::vector<bool>& continues, const Schema& schema)
      : lists_(lists, epoch), map_(map), continues_(continues), schema_(schema) {}

  void Read(std::span<const uint64_t> windows,
            std::span<const std::shared_ptr<Column>> columns) override {
    FindParts(windows, *columns[0], *columns[1]);
    lists_.Read(parts_, map_.rows(), columns[0]->values);
  }

  DeviceReader* on_device() override { return this; }

  void Gather(std::span<const uint64_t> windows, cuda::Gather& gather) override {
    Column skeleton(schema_[0].type);
    Column starts(schema_[1].type);
    FindParts(windows, skeleton, starts);
    RequireOnDevice(lists_.table().lists_on_device())
        .GatherListParts(lists_.field(), parts_, std::move(skeleton), gather);
    gather.AddColumn(std::move(starts));
  }

  void Measure(std::span<const uint64_t> windows, uint64_t* sizes) override {
    for (const uint64_t window : windows) {
      *sizes++ = map_.Rows(window).size() * (sizeof(int64_t) + sizeof(RowPart));
    }
  }

 private:
  // Appends all but the windows' own values.
  void FindParts(std::span<const uint64_t> windows, Column& joined, Column& starts) {
    parts_.clear();
    for (const uint64_t window : windows) {
      map_.ForEachPart(window, [&](uint64_t row, Range values, uint64_t place) {
        parts_.push_back({row, values});
        if (values.begin == 0 && (continues_.empty() || !continues_[row]))
          starts.values.AppendValue(place);
      });
      starts.offsets[0].AppendValue(starts.Values<int64_t>().size());
    }
    joined.rows += windows.size();
    starts.rows += windows.size();
  }

  ListColumn::Reader lists_;
  const WindowMap& map_;
  const std::vector<bool>& continues_;  // empty if each row is a document
  const Schema& schema_;
  std::vector<RowPart> parts_;
};

class WindowView final : public View {
 public:
  WindowView(TablePtr from, WindowFields fields, const WindowOptions& options)
      : View(std::move(from)), fields_(fields), options_(options), lists_(base(), fields.values) {
    const Field& joined = (*base()->schema())[fields.values];
    schema_ = std::make_shared<const Schema>(
        Schema{{joined.name, {joined.type.dtype, {static_cast<int64_t>(options.length)}}},
               {std::string(kStartsColumn), {DType::kInt64, {kRagged}}}});
    if (std::exchange(own_traits().has_sentences, false) && !fields.document) {
      own_traits().warnings.push_back(fmt::format(
          R"(the rows of this Megatron data are sentences, so {} marks each as a document; for the true documents, give windows document="document")",
          kStartsColumn));
    }
  }

  [[nodiscard]] uint64_t rows() const override { return map().size(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<WindowReader>(lists_, epoch, map(), continues(), *schema_);
  }

  [[nodiscard]] uint64_t RunRows() const override {
    const uint64_t run = base()->RunRows();
    return run == 1 ? 1 : 1 + rows() / (base()->rows() / run + 1);
  }

  // Each piece is over its own rows alone, so that another process need not measure them all.
  [[nodiscard]] Tables Split(uint64_t count) const override {
    Tables pieces;
    for (uint64_t part = 0; part < count; ++part) {
      const Range windows = EvenPart(rows(), part, count);
      WindowOptions options = {options_.length, options_.stride, 0, windows.size()};
      Range own;
      if (windows.size() > 0) {
        own = {map().Rows(windows.begin).begin, map().Rows(windows.end - 1).end};
        // Only the row before it tells whether the first row begins a document.
        if (const uint64_t start = map().rows()[own.begin].begin; fields_.document && start > 0)
          own.begin = map().rows().Find(start - 1);
        options.skip = map().Values(windows.begin).begin - map().rows()[own.begin].begin;
      }
      pieces.push_back(WindowRows(SliceRows(base(), own.begin, own.size(), 1), fields_, options));
    }
    return pieces;
  }

  // The column counts by its name, since its number depends on which others are read.
  [[nodiscard]] uint64_t fingerprint() const override {
    return FingerprintOfView(base()->fingerprint(), ViewKind::kWindows,
                             std::array{HashBytes(AsBytes(schema_->front().name)), options_.length,
                                        options_.stride, options_.skip, options_.most});
  }

  void Save(Recipe& recipe) const override {
    SaveAs(ViewKind::kWindows,
           std::array{fields_.values, options_.length, options_.stride, options_.skip,
                      options_.most, fields_.document ? *fields_.document + 1 : 0},
           recipe);
  }

 private:
  [[nodiscard]] const WindowMap& map() const {
    return map_.Get([&] { return WindowMap(lists_.MeasureRows(), options_); });
  }

  [[nodiscard]] const std::vector<bool>& continues() const {
    return continues_.Get([&] {
      return fields_.document ? FindContinuations(*base(), *fields_.document, map().rows())
                              : std::vector<bool>();
    });
  }

  WindowFields fields_;
  WindowOptions options_;
  ListColumn lists_;
  std::shared_ptr<const Schema> schema_;
  Lazy<WindowMap> map_;
  Lazy<std::vector<bool>> continues_;
};

}  // namespace

TablePtr WindowRows(TablePtr base, WindowFields fields, const WindowOptions& options) {
  const auto& [name, type] = base->schema()->at(fields.values);
  if (!IsNumber(type.dtype) || type.shape.size() > 1) {
    throw UsageError(fmt::format("windows need a list of numbers in each row, but column {} is {}",
                                 Quoted(name), ToString(type)));
  }
  if (name == kStartsColumn) {
    throw UsageError(fmt::format("windows have a column {} of their own", Quoted(name)));
  }
  if (options.length == 0 || options.length > kMaxFixedValues) {
    throw UsageError(fmt::format("length must be from 1 to 2^31, got {}", options.length));
  }
  if (options.stride == 0) throw UsageError("stride must be at least 1, got 0");
  if (fields.document) {
    const Field& document = base->schema()->at(*fields.document);
    if (!IsNumber(document.type.dtype) || !document.type.shape.empty() || document.type.nullable) {
      throw UsageError(fmt::format("documents need one number in every row, but column {} is {}",
                                   Quoted(document.name), ToString(document.type)));
    }
  }
  return std::make_shared<WindowView>(std::move(base), fields, options);
}

TablePtr RestoreWindows(const SavedView& saved) {
  saved.Expect(6);
  const std::vector<uint64_t>& numbers = saved.numbers;
  const size_t columns = saved.bases[0]->schema()->size();
  if (numbers[0] >= columns || numbers[5] > columns) ThrowUnfitParts();
  const auto document = numbers[5] > 0 ? std::optional(numbers[5] - 1) : std::nullopt;
  return WindowRows(saved.bases[0], {numbers[0], document},
                    {numbers[1], numbers[2], numbers[3], numbers[4]});
}

}  // namespace headrace
