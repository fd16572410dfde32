#include "views/row_views.h"

#include <array>

#include "base/lazy.h"
#include "base/partition.h"
#include "base/permutation.h"
#include "base/text.h"

namespace headrace {
namespace {

// Which row of the base each row of a view is.
struct RowMap {
  uint64_t rows;
  std::function<uint64_t(uint64_t)> base_row;
  ViewKind kind;
  std::shared_ptr<const std::vector<uint64_t>> numbers;  // which define the view in a recipe
};

std::shared_ptr<const std::vector<uint64_t>> SharedNumbers(std::vector<uint64_t> numbers) {
  return std::make_shared<const std::vector<uint64_t>>(std::move(numbers));
}

class RowViewReader final : public TableReader, ListReader, DeviceReader, DeviceListReader {
 public:
  RowViewReader(std::unique_ptr<TableReader> base, const RowMap& map)
      : base_(std::move(base)), map_(map) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    base_->Read(Map(rows), columns);
  }
  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    base_->Measure(Map(rows), sizes);
  }
  Location Locate(uint64_t row) override { return base_->Locate(map_.base_row(row)); }

  ListReader* lists() override { return base_->lists() != nullptr ? this : nullptr; }
  DeviceReader* on_device() override { return this; }
  DeviceListReader* lists_on_device() override { return this; }

  bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
    return base_->lists()->MeasureLists(field, Map(rows), lengths);
  }
  bool ReadListParts(size_t field, std::span<const RowPart> parts, Buffer& values) override {
    return base_->lists()->ReadListParts(field, Map(parts), values);
  }
  void Gather(std::span<const uint64_t> rows, cuda::Gather& gather) override {
    RequireOnDevice(base_->on_device()).Gather(Map(rows), gather);
  }
  void GatherListParts(size_t field, std::span<const RowPart> parts, Column skeleton,
                       cuda::Gather& gather) override {
    RequireOnDevice(base_->lists_on_device())
        .GatherListParts(field, Map(parts), std::move(skeleton), gather);
  }

 private:
  std::span<const RowPart> Map(std::span<const RowPart> parts) {
    parts_.clear();
    for (const RowPart& part : parts) parts_.push_back({map_.base_row(part.row), part.values});
    return parts_;
  }

  std::span<const uint64_t> Map(std::span<const uint64_t> rows) {
    mapped_.resize(rows.size());
    std::ranges::transform(rows, mapped_.begin(), std::cref(map_.base_row));
    return mapped_;
  }

  std::unique_ptr<TableReader> base_;
  const RowMap& map_;
  std::vector<uint64_t> mapped_;
  std::vector<RowPart> parts_;
};

class RowView final : public View, RecordAccess {
 public:
  RowView(TablePtr from, RowMap map) : View(std::move(from)), map_(std::move(map)) {}

  [[nodiscard]] uint64_t rows() const override { return map_.rows; }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<RowViewReader>(base()->NewReader(epoch), map_);
  }

  [[nodiscard]] const RecordAccess& records() const override { return *this; }

  [[nodiscard]] TablePtr Payloads() const override {
    TablePtr payloads = base()->records().Payloads();
    // InsightFace has more records than rows.
    return payloads && payloads->rows() == base()->rows()
               ? std::make_shared<RowView>(std::move(payloads), map_)
               : nullptr;
  }

  [[nodiscard]] TablePtr WithColumns(std::optional<std::vector<std::string>> columns,
                                     Schema schema) const override {
    TablePtr cast = base()->WithColumns(std::move(columns), std::move(schema));
    if (cast->rows() != base()->rows())
      throw DataError("the files have changed since the data set was opened; open it again");
    return std::make_shared<RowView>(std::move(cast), map_);
  }

  [[nodiscard]] uint64_t fingerprint() const override {
    return fingerprint_.Get(
        [&] { return FingerprintOfView(base()->fingerprint(), map_.kind, *map_.numbers); });
  }

  void Save(Recipe& recipe) const override { SaveAs(map_.kind, *map_.numbers, recipe); }

 private:
  RowMap map_;
  Lazy<uint64_t> fingerprint_;
};

}  // namespace

void CheckRows(std::span<const uint64_t> rows, uint64_t count) {
  for (const uint64_t row : rows) {
    if (row >= count) {
      throw IndexError(fmt::format("row {} is out of range for {}", static_cast<int64_t>(row),
                                   Counted(count, "row")));
    }
  }
}

TablePtr SliceRows(TablePtr base, uint64_t start, uint64_t count, int64_t step) {
  if (count > 0) {
    int64_t span = 0;
    if (__builtin_mul_overflow(count - 1, step, &span))
      throw IndexError("the slice is out of range");
    CheckRows(std::array{start, start + static_cast<uint64_t>(span)}, base->rows());
  }
  const auto stride = static_cast<uint64_t>(step);
  return std::make_shared<RowView>(std::move(base),
                                   RowMap{count, [=](uint64_t row) { return start + row * stride; },
                                          ViewKind::kSlice, SharedNumbers({start, count, stride})});
}

TablePtr SelectRows(TablePtr base, std::vector<uint64_t> rows) {
  CheckRows(rows, base->rows());
  const auto list = SharedNumbers(std::move(rows));
  return std::make_shared<RowView>(
      std::move(base),
      RowMap{list->size(), [list](uint64_t row) { return (*list)[row]; }, ViewKind::kSelect, list});
}

TablePtr ShuffleRows(TablePtr base, uint64_t seed) {
  const uint64_t rows = base->rows();
  return std::make_shared<RowView>(
      std::move(base),
      RowMap{rows, Permutation(rows, seed, 0), ViewKind::kShuffle, SharedNumbers({seed})});
}

Tables EvenSlices(const TablePtr& table, uint64_t count) {
  Tables slices;
  for (uint64_t part = 0; part < count; ++part) {
    const Range own = EvenPart(table->rows(), part, count);
    slices.push_back(SliceRows(table, own.begin, own.size(), 1));
  }
  return slices;
}

TablePtr RestoreSlice(const SavedView& saved) {
  saved.Expect(3);
  const std::vector<uint64_t>& numbers = saved.numbers;
  return SliceRows(saved.bases[0], numbers[0], numbers[1], static_cast<int64_t>(numbers[2]));
}

TablePtr RestoreSelect(const SavedView& saved) {
  saved.Expect(saved.numbers.size());
  return SelectRows(saved.bases[0], saved.numbers);
}

TablePtr RestoreShuffle(const SavedView& saved) {
  saved.Expect(1);
  return ShuffleRows(saved.bases[0], saved.numbers[0]);
}

}  // namespace headrace
