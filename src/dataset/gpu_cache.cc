#include "dataset/gpu_cache.h"

#include "base/text.h"
#include "column/builder.h"
#include "cuda/gather.h"
#include "dataset/batches.h"
#include "dataset/derived_table.h"
#include "dataset/metered.h"
#include "dataset/opening.h"

namespace headrace {
namespace {

using Stores = std::vector<std::shared_ptr<const cuda::ColumnStore>>;

class GpuReader final : public TableReader {
 public:
  GpuReader(const Stores& stores, int device) : stores_(stores), device_(device) {}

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

  bool ReadListParts(size_t field, std::span<const RowPart> parts, Buffer& values) override {
    Column skeleton({stores_[field]->skeleton().type.dtype});
    for (const RowPart& part : parts) skeleton.rows += part.values.size();
    const cuda::OnDevice on(device_);
    cuda::Gather gather;
    GatherListParts(field, parts, std::move(skeleton), gather);
    const cuda::Array array = gather.Run()[0]->values;
    array.CopyToHost({values.Extend(array.bytes.size), array.bytes.size});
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
    for (const uint64_t row : rows)
      *lengths++ = stores_[field]->skeleton().IsValid(row) ? ValuesOf(field, row).size() : 0;
    return true;
  }

 private:
  [[nodiscard]] Range ValuesOf(size_t field, uint64_t row) const {
    return ValuesBelow(stores_[field]->skeleton(), 0, {row, row + 1});
  }

  const Stores& stores_;
  int device_;
  std::vector<Range> stretches_;
};

// Its base only describes it, and is not read again.
class GpuTable final : public DerivedTable {
 public:
  GpuTable(std::shared_ptr<const Table> from, Schema schema, Stores stores, int device)
      : DerivedTable(std::move(from)),
        rows_(base()->rows()),
        schema_(std::make_shared<const Schema>(std::move(schema))),
        stores_(std::move(stores)),
        device_(device) {}

  [[nodiscard]] uint64_t rows() const override { return rows_; }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader() const override {
    return std::make_unique<GpuReader>(stores_, device_);
  }
  [[nodiscard]] std::optional<int> device() const override { return device_; }
  [[nodiscard]] uint64_t RunRows() const override { return 1; }
  [[nodiscard]] PackMetadata metadata() const override {
    return *schema_ == *base()->schema() ? base()->metadata() : PackMetadata{};
  }

  // Columns that keep their types stay on the GPU.
  [[nodiscard]] std::shared_ptr<const Table> WithColumns(
      std::optional<std::vector<std::string>> columns, Schema schema) const override {
    std::shared_ptr<const Table> cast =
        DerivedTable::WithColumns(std::move(columns), std::move(schema));
    Stores kept;
    for (const Field& field : *cast->schema()) {
      const auto own = std::ranges::find(*schema_, field);
      if (own == schema_->end()) return cast;
      kept.push_back(stores_[own - schema_->begin()]);
    }
    return std::make_shared<GpuTable>(base(), *cast->schema(), std::move(kept), device_);
  }

  void SaveViews(Buffer& out) const override { base()->SaveViews(out); }

 private:
  uint64_t rows_;
  std::shared_ptr<const Schema> schema_;
  Stores stores_;
  int device_;
};

}  // namespace

std::shared_ptr<const Table> CacheOnGpu(std::shared_ptr<const Table> table, int device) {
  const cuda::OnDevice on(device);
  Schema schema = *table->schema();
  std::vector<std::shared_ptr<cuda::ColumnStore>> stores;
  for (const auto& [name, type] : schema) {
    if (!IsNumber(type.dtype)) {
      throw UsageError(fmt::format(
          "a GPU holds only numbers, but column {} is {}; open the data with the other columns",
          Quoted(name), ToString(type)));
    }
    stores.push_back(std::make_shared<cuda::ColumnStore>(type, table->opening().threads()));
  }
  ProgressMeter meter("caching", ProgressUnit::kRows);
  BatchStream batches = Dataset(Metered(*table, meter)).Scan();
  uint64_t rows = 0;
  while (const std::optional<Batch> batch = batches.Next()) {
    for (size_t i = 0; i < stores.size(); ++i) stores[i]->Append(*batch->columns[i]);
    rows += batch->num_rows;
  }
  if (rows != table->rows()) {
    throw DataError(fmt::format("read {}, expected {}; the files have changed",
                                Counted(rows, "row"), table->rows()));
  }
  for (const auto& store : stores) store->Finish();
  return std::make_shared<GpuTable>(std::move(table), std::move(schema),
                                    Stores(stores.begin(), stores.end()), device);
}

}  // namespace headrace
