#include "dataset/views.h"

#include <array>

#include "base/fingerprint.h"
#include "base/lazy.h"
#include "base/text.h"
#include "column/serialize.h"
#include "dataset/derived_table.h"
#include "dataset/mix.h"
#include "dataset/windows.h"

namespace headrace {
namespace {

// Which row of the base each row of a view is.
struct RowMap {
  uint64_t rows;
  std::function<uint64_t(uint64_t)> base_row;
  ViewKind kind;
  std::shared_ptr<const std::vector<uint64_t>> numbers;  // from which ApplyViews() makes it again
};

std::shared_ptr<const std::vector<uint64_t>> Numbers(std::vector<uint64_t> numbers) {
  return std::make_shared<const std::vector<uint64_t>>(std::move(numbers));
}

class ViewReader final : public TableReader {
 public:
  ViewReader(std::unique_ptr<TableReader> base, const RowMap& map)
      : base_(std::move(base)), map_(map) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    base_->Read(Map(rows), columns);
  }
  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    base_->Measure(Map(rows), sizes);
  }
  bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
    return base_->MeasureLists(field, Map(rows), lengths);
  }
  bool ReadListParts(size_t field, std::span<const RowPart> parts, Buffer& values) override {
    return base_->ReadListParts(field, Map(parts), values);
  }
  void Gather(std::span<const uint64_t> rows, cuda::Gather& gather) override {
    base_->Gather(Map(rows), gather);
  }
  void GatherListParts(size_t field, std::span<const RowPart> parts, Column skeleton,
                       cuda::Gather& gather) override {
    base_->GatherListParts(field, Map(parts), std::move(skeleton), gather);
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

class View final : public DerivedTable {
 public:
  View(std::shared_ptr<const Table> from, RowMap map)
      : DerivedTable(std::move(from)), map_(std::move(map)) {}

  [[nodiscard]] uint64_t rows() const override { return map_.rows; }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader() const override {
    return std::make_unique<ViewReader>(base()->NewReader(), map_);
  }

  [[nodiscard]] std::shared_ptr<const Table> Payloads() const override {
    std::shared_ptr<const Table> payloads = base()->Payloads();
    // InsightFace has more records than rows.
    return payloads && payloads->rows() == base()->rows()
               ? std::make_shared<View>(std::move(payloads), map_)
               : nullptr;
  }

  [[nodiscard]] std::shared_ptr<const Table> WithColumns(
      std::optional<std::vector<std::string>> columns, Schema schema) const override {
    Buffer own;
    SaveView(map_.kind, *map_.numbers, own);
    ByteCursor in(own.bytes());
    return ApplyViews(base()->WithColumns(std::move(columns), std::move(schema)), in);
  }

  [[nodiscard]] uint64_t fingerprint() const override {
    return fingerprint_.Get(
        [&] { return FingerprintOfView(base()->fingerprint(), map_.kind, *map_.numbers); });
  }

  void SaveViews(Buffer& out) const override {
    base()->SaveViews(out);
    SaveView(map_.kind, *map_.numbers, out);
  }

 private:
  RowMap map_;
  Lazy<uint64_t> fingerprint_;
};

}  // namespace

void SaveView(ViewKind kind, std::span<const uint64_t> numbers, Buffer& out) {
  out.AppendValue(kind);
  AppendVarint(numbers.size(), out);
  for (const uint64_t number : numbers) AppendVarint(number, out);
}

uint64_t FingerprintOfView(uint64_t of_base, ViewKind kind, std::span<const uint64_t> numbers) {
  return HashBytes(std::as_bytes(numbers), Mix(of_base + static_cast<uint64_t>(kind) + 1));
}

void CheckRows(std::span<const uint64_t> rows, uint64_t count) {
  for (const uint64_t row : rows) {
    if (row >= count) {
      throw IndexError(fmt::format("row {} is out of range for {}", static_cast<int64_t>(row),
                                   Counted(count, "row")));
    }
  }
}

std::shared_ptr<const Table> SliceRows(std::shared_ptr<const Table> base, uint64_t start,
                                       uint64_t count, int64_t step) {
  if (count > 0) {
    int64_t span = 0;
    if (__builtin_mul_overflow(count - 1, step, &span))
      throw IndexError("the slice is out of range");
    CheckRows(std::array{start, start + static_cast<uint64_t>(span)}, base->rows());
  }
  const auto stride = static_cast<uint64_t>(step);
  return std::make_shared<View>(std::move(base),
                                RowMap{count, [=](uint64_t row) { return start + row * stride; },
                                       ViewKind::kSlice, Numbers({start, count, stride})});
}

std::shared_ptr<const Table> SelectRows(std::shared_ptr<const Table> base,
                                        std::vector<uint64_t> rows) {
  CheckRows(rows, base->rows());
  const auto list = Numbers(std::move(rows));
  return std::make_shared<View>(
      std::move(base),
      RowMap{list->size(), [list](uint64_t row) { return (*list)[row]; }, ViewKind::kSelect, list});
}

std::shared_ptr<const Table> ShuffleRows(std::shared_ptr<const Table> base, uint64_t seed) {
  const uint64_t rows = base->rows();
  return std::make_shared<View>(std::move(base), RowMap{rows, Permutation(rows, seed, 0),
                                                        ViewKind::kShuffle, Numbers({seed})});
}

std::shared_ptr<const Table> ApplyViews(std::shared_ptr<const Table> base, ByteCursor& in) {
  while (!in.empty()) {
    const auto kind = in.Read<ViewKind>("a view's kind");
    std::vector<uint64_t> numbers(in.Count("a view's length"));
    for (uint64_t& number : numbers) number = in.Varint("a view");
    if (kind == ViewKind::kSelect) {
      base = SelectRows(base, std::move(numbers));
    } else if (kind == ViewKind::kSlice && numbers.size() == 3) {
      base = SliceRows(base, numbers[0], numbers[1], static_cast<int64_t>(numbers[2]));
    } else if (kind == ViewKind::kShuffle && numbers.size() == 1) {
      base = ShuffleRows(base, numbers[0]);
    } else if (kind == ViewKind::kWindows && numbers.size() == 6 &&
               numbers[0] < base->schema()->size() && numbers[5] <= base->schema()->size()) {
      const auto document = numbers[5] > 0 ? std::optional(numbers[5] - 1) : std::nullopt;
      base = WindowRows(base, {numbers[0], document},
                        {numbers[1], numbers[2], numbers[3], numbers[4]});
    } else if (kind == ViewKind::kMix && numbers.size() >= 2) {
      base = ReadMix(base, numbers, in);
    } else if (kind == ViewKind::kCast) {
      base = base->WithColumns(std::nullopt, ReadSchema(in));
    } else {
      throw DataError("a serialized data set has an unknown view");
    }
  }
  return base;
}

}  // namespace headrace
