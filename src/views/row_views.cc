#include "views/row_views.h"

#include <array>

#include "base/lazy.h"
#include "base/partition.h"
#include "base/permutation.h"
#include "base/text.h"

namespace headrace {
namespace {

std::shared_ptr<const std::vector<uint64_t>> SharedNumbers(std::vector<uint64_t> numbers) {
  return std::make_shared<const std::vector<uint64_t>>(std::move(numbers));
}

class RowViewReader final : public TableReader, ListReader, DeviceReader, DeviceListReader {
 public:
  RowViewReader(const Table& base, const RowMap& map, uint64_t epoch)
      : base_(base.NewReader(epoch)), map_(map), epoch_(epoch) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    base_->Read(Map(rows), columns);
  }
  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    base_->Measure(Map(rows), sizes);
  }
  Location Locate(uint64_t row) override { return base_->Locate(Map(row)); }

  ListReader* lists() override { return base_->lists() != nullptr ? this : nullptr; }
  DeviceReader* on_device() override { return this; }
  DeviceListReader* lists_on_device() override { return this; }

  bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
    return base_->lists()->MeasureLists(field, Map(rows), lengths);
  }
  bool ReadListParts(size_t field, std::span<const RowPart> parts, Column& out) override {
    return base_->lists()->ReadListParts(field, Map(parts), out);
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
  [[nodiscard]] uint64_t Map(uint64_t row) const { return map_.base_row(row, epoch_); }

  std::span<const RowPart> Map(std::span<const RowPart> parts) {
    parts_.clear();
    for (const RowPart& part : parts) parts_.push_back({Map(part.row), part.items});
    return parts_;
  }

  std::span<const uint64_t> Map(std::span<const uint64_t> rows) {
    mapped_.resize(rows.size());
    std::ranges::transform(rows, mapped_.begin(), [this](uint64_t row) { return Map(row); });
    return mapped_;
  }

  std::unique_ptr<TableReader> base_;
  const RowMap& map_;
  uint64_t epoch_;
  std::vector<uint64_t> mapped_;
  std::vector<RowPart> parts_;
};

class RowView final : public View, RecordAccess {
 public:
  RowView(TablePtr from, RowMap map) : View(std::move(from)), map_(std::move(map)) {
    if (!map_.warning.empty()) own_traits().warnings.push_back(map_.warning);
    if (map_.kind == ViewKind::kShuffle) WarnIfSlowOutOfOrder("a shuffle");
    if (map_.kind != ViewKind::kSample) return;
    WarnIfSlowOutOfOrder("sample");
    own_traits().changes_with_epoch = own_traits().moves_with_epoch = true;
  }

  [[nodiscard]] uint64_t rows() const override { return map_.rows; }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<RowViewReader>(*base(), map_, epoch);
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
    if (map_.kind == ViewKind::kPiece) return map_.numbers->back();
    return fingerprint_.Get(
        [&] { return FingerprintOfView(base()->fingerprint(), map_.kind, *map_.numbers); });
  }

  void Save(Recipe& recipe) const override { SaveAs(map_.kind, *map_.numbers, recipe); }

 private:
  RowMap map_;
  Lazy<uint64_t> fingerprint_;
};

}  // namespace

TablePtr PickRows(TablePtr base, RowMap map) {
  return std::make_shared<RowView>(std::move(base), std::move(map));
}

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
  const auto base_row = [=](uint64_t row, uint64_t /*epoch*/) { return start + row * stride; };
  return PickRows(std::move(base),
                  {count, base_row, ViewKind::kSlice, SharedNumbers({start, count, stride})});
}

TablePtr PieceOfRows(TablePtr base, Range rows, uint64_t fingerprint) {
  if (rows.size() > 0) CheckRows(std::array{rows.begin, rows.end - 1}, base->rows());
  if (rows.begin > rows.end) ThrowUnfitParts();
  const auto base_row = [=](uint64_t row, uint64_t /*epoch*/) { return rows.begin + row; };
  return PickRows(std::move(base), {rows.size(), base_row, ViewKind::kPiece,
                                    SharedNumbers({rows.begin, rows.end, fingerprint})});
}

TablePtr SelectRows(TablePtr base, std::vector<uint64_t> rows, std::string warning) {
  CheckRows(rows, base->rows());
  const auto list = SharedNumbers(std::move(rows));
  const auto base_row = [list](uint64_t row, uint64_t /*epoch*/) { return (*list)[row]; };
  return PickRows(std::move(base),
                  {list->size(), base_row, ViewKind::kSelect, list, std::move(warning)});
}

TablePtr ShuffleRows(TablePtr base, uint64_t seed) {
  const uint64_t rows = base->rows();
  const auto base_row = [order = Permutation(rows, seed, 0)](uint64_t row, uint64_t /*epoch*/) {
    return order(row);
  };
  return PickRows(std::move(base), {rows, base_row, ViewKind::kShuffle, SharedNumbers({seed})});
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

TablePtr RestorePiece(const SavedView& saved) {
  saved.Expect(3);
  return PieceOfRows(saved.bases[0], {saved.numbers[0], saved.numbers[1]}, saved.numbers[2]);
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
