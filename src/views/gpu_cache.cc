#include "views/gpu_cache.h"

#include "base/text.h"
#include "column/builder.h"
#include "column/serialize.h"
#include "cuda/gather.h"
#include "views/at_epoch.h"
#include "views/passes.h"
#include "views/view.h"

namespace headrace {
namespace {

using Stores = std::vector<std::shared_ptr<const cuda::ColumnStore>>;

class GpuReader final : public TableReader, ListReader, DeviceReader, DeviceListReader {
 public:
  GpuReader(const Stores& stores, int device) : stores_(stores), device_(device) {}

  ListReader* lists() override { return this; }
  DeviceReader* on_device() override { return this; }
  DeviceListReader* lists_on_device() override { return this; }

  void Gather(std::span<const uint64_t> rows, cuda::Gather& gather) override {
    for (const auto& store : stores_) gather.AddRows(*store, rows);
  }

  void GatherListParts(size_t field, std::span<const RowPart> parts, Column skeleton,
                       cuda::Gather& gather) override {
    stretches_.clear();
    for (const auto& [row, values] : parts) {
      const uint64_t start = ValuesOf(field, row).begin;
      stretches_.push_back({start + values.begin, start + values.end});
    }
    gather.AddValues(*stores_[field], stretches_, std::move(skeleton));
  }

  // What needs rows on the host gets them by way of the GPU.
  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    const cuda::OnDevice on(device_);
    cuda::Gather gather;
    Gather(rows, gather);
    size_t field = 0;
    for (const auto& column : gather.Run())
      ColumnBuilder(*columns[field++]).AppendColumn(column->ToHost());
  }

  bool ReadListParts(size_t field, std::span<const RowPart> parts, Column& out) override {
    if (!IsFlat(field)) return false;
    Column skeleton({stores_[field]->skeleton().type.dtype});
    for (const RowPart& part : parts) skeleton.rows += part.items.size();
    const cuda::OnDevice on(device_);
    cuda::Gather gather;
    GatherListParts(field, parts, std::move(skeleton), gather);
    const cuda::Array array = gather.Run()[0]->values;
    array.CopyToHost({out.values.Extend(array.bytes.size), array.bytes.size});
    return true;
  }

  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    std::fill_n(sizes, rows.size(), 0);
    for (size_t field = 0; field < stores_.size(); ++field) {
      const Column& skeleton = stores_[field]->skeleton();
      for (size_t i = 0; i < rows.size() && !skeleton.offsets.empty(); ++i) {
        Range items{rows[i], rows[i] + 1};
        for (size_t level = 0; level < skeleton.offsets.size(); ++level) {
          sizes[i] += items.size() * sizeof(int64_t);
          items = ItemsBelow(skeleton, level, items);
        }
        sizes[i] += ValuesOf(field, rows[i]).size() * SizeOf(skeleton.type.dtype);
      }
    }
  }

  bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
    if (!IsFlat(field)) return false;
    for (const uint64_t row : rows)
      *lengths++ = stores_[field]->skeleton().IsValid(row) ? ValuesOf(field, row).size() : 0;
    return true;
  }

 private:
  [[nodiscard]] bool IsFlat(size_t field) const {
    return stores_[field]->skeleton().type.shape.size() <= 1;
  }
  [[nodiscard]] Range ValuesOf(size_t field, uint64_t row) const {
    return ValuesBelow(stores_[field]->skeleton(), 0, {row, row + 1});
  }

  const Stores& stores_;
  int device_;
  std::vector<Range> stretches_;
};

// Its base only describes it, and is not read again.
class GpuView final : public View {
 public:
  GpuView(TablePtr from, Schema schema, Stores stores, int device)
      : View(std::move(from)),
        rows_(base()->rows()),
        schema_(std::make_shared<const Schema>(std::move(schema))),
        stores_(std::move(stores)),
        device_(device) {
    own_traits().device = device;
    FixTraitsAtOneEpoch();
  }

  [[nodiscard]] uint64_t rows() const override { return rows_; }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t /*epoch*/) const override {
    return std::make_unique<GpuReader>(stores_, device_);
  }
  [[nodiscard]] uint64_t fingerprint() const override { return FingerprintOfCache(*base()); }
  [[nodiscard]] uint64_t RunRows() const override { return 1; }
  [[nodiscard]] PackMetadata metadata() const override {
    return *schema_ == *base()->schema() ? base()->metadata() : PackMetadata{};
  }

  // Columns that keep their types stay on the GPU.
  [[nodiscard]] TablePtr WithColumns(std::optional<std::vector<std::string>> columns,
                                     Schema schema) const override {
    TablePtr cast = View::WithColumns(std::move(columns), std::move(schema));
    Stores kept;
    for (const Field& field : *cast->schema()) {
      const auto own = std::ranges::find(*schema_, field);
      if (own == schema_->end()) return cast;
      kept.push_back(stores_[own - schema_->begin()]);
    }
    return std::make_shared<GpuView>(base(), *cast->schema(), std::move(kept), device_);
  }

  void Save(Recipe& recipe) const override {
    base()->Save(recipe);
    if (recipe.is_key) AppendSchema(*schema_, recipe.bytes);  // it may have only some columns
  }

 private:
  uint64_t rows_;
  std::shared_ptr<const Schema> schema_;
  Stores stores_;
  int device_;
};

}  // namespace

TablePtr CacheOnGpu(TablePtr table, int device) {
  const cuda::OnDevice on(device);
  Schema schema = *table->schema();
  std::vector<std::shared_ptr<cuda::ColumnStore>> stores;
  for (const auto& [name, type] : schema) {
    if (!IsNumber(type.dtype)) {
      throw UsageError(fmt::format(
          "a GPU holds only numbers, but column {} is {}; open the data with the other columns",
          Quoted(name), ToString(type)));
    }
    stores.push_back(std::make_shared<cuda::ColumnStore>(type, table->threads()));
  }
  ForEachBatch(*table, "caching", [&](const Batch& batch, uint64_t /*first_row*/) {
    for (size_t i = 0; i < stores.size(); ++i) stores[i]->Append(*batch.columns[i]);
  });
  for (const auto& store : stores) store->Finish();
  return std::make_shared<GpuView>(std::move(table), std::move(schema),
                                   Stores(stores.begin(), stores.end()), device);
}

}  // namespace headrace
