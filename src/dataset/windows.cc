#include "dataset/windows.h"

#include "base/fingerprint.h"
#include "base/text.h"
#include "cuda/gather.h"
#include "dataset/derived_table.h"
#include "dataset/lists.h"
#include "dataset/views.h"

namespace headrace {
namespace {

constexpr std::string_view kStartsColumn = "document_starts";

class WindowReader final : public TableReader {
 public:
  WindowReader(const ListColumn& lists, const WindowMap& map, const Schema& schema)
      : lists_(lists), map_(map), schema_(schema) {}

  void Read(std::span<const uint64_t> windows,
            std::span<const std::shared_ptr<Column>> columns) override {
    FindParts(windows, *columns[0], *columns[1]);
    lists_.Read(parts_, map_.rows(), columns[0]->values);
  }

  void Gather(std::span<const uint64_t> windows, cuda::Gather& gather) override {
    Column outline(schema_[0].type);
    Column starts(schema_[1].type);
    FindParts(windows, outline, starts);
    lists_.table().GatherListParts(lists_.field(), parts_, std::move(outline), gather);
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
        if (values.begin == 0) starts.values.AppendValue(place);
      });
      starts.offsets[0].AppendValue(starts.Values<int64_t>().size());
    }
    joined.rows += windows.size();
    starts.rows += windows.size();
  }

  ListColumn::Reader lists_;
  const WindowMap& map_;
  const Schema& schema_;
  std::vector<RowPart> parts_;
};

class WindowTable final : public DerivedTable {
 public:
  WindowTable(std::shared_ptr<const Table> from, size_t field, const WindowOptions& options)
      : DerivedTable(std::move(from)), field_(field), options_(options), lists_(base(), field) {
    const Field& joined = (*base()->schema())[field];
    schema_ = std::make_shared<const Schema>(
        Schema{{joined.name, {joined.type.dtype, {static_cast<int64_t>(options.length)}}},
               {std::string(kStartsColumn), {DType::kInt64, {kRagged}}}});
  }

  [[nodiscard]] uint64_t rows() const override { return map().size(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader() const override {
    return std::make_unique<WindowReader>(lists_, map(), *schema_);
  }

  [[nodiscard]] uint64_t RunRows() const override {
    const uint64_t run = base()->RunRows();
    return run == 1 ? 1 : 1 + rows() / (base()->rows() / run + 1);
  }

  // Each piece is over its own rows alone, so that another process need not measure them all.
  [[nodiscard]] std::vector<std::shared_ptr<const Table>> Split(uint64_t count) const override {
    std::vector<std::shared_ptr<const Table>> pieces;
    for (uint64_t part = 0; part < count; ++part) {
      const Range windows = EvenPart(rows(), part, count);
      WindowOptions options = {options_.length, options_.stride, 0, windows.size()};
      Range own;
      if (windows.size() > 0) {
        own = {map().Rows(windows.begin).begin, map().Rows(windows.end - 1).end};
        options.skip = map().Values(windows.begin).begin - map().rows()[own.begin].begin;
      }
      pieces.push_back(WindowRows(SliceRows(base(), own.begin, own.size(), 1), field_, options));
    }
    return pieces;
  }

  // By the column's name, since its number depends on which others are read.
  [[nodiscard]] uint64_t fingerprint() const override {
    return FingerprintOfView(base()->fingerprint(), ViewKind::kWindows,
                             std::array{HashBytes(AsBytes(schema_->front().name)), options_.length,
                                        options_.stride, options_.skip, options_.most});
  }

  void SaveViews(Buffer& out) const override {
    base()->SaveViews(out);
    SaveView(ViewKind::kWindows,
             std::array{field_, options_.length, options_.stride, options_.skip, options_.most},
             out);
  }

 private:
  [[nodiscard]] const WindowMap& map() const {
    return map_.Get([&] { return WindowMap(lists_.MeasureRows(), options_); });
  }

  uint64_t field_;
  WindowOptions options_;
  ListColumn lists_;
  std::shared_ptr<const Schema> schema_;
  Lazy<WindowMap> map_;
};

}  // namespace

std::shared_ptr<const Table> WindowRows(std::shared_ptr<const Table> base, size_t field,
                                        const WindowOptions& options) {
  const auto& [name, type] = base->schema()->at(field);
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
  return std::make_shared<WindowTable>(std::move(base), field, options);
}

}  // namespace headrace
