#include "dataset/metered.h"

#include "dataset/derived_table.h"

namespace headrace {
namespace {

class MeteredReader final : public TableReader {
 public:
  MeteredReader(std::unique_ptr<TableReader> base, ProgressMeter& meter)
      : base_(std::move(base)), meter_(meter) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    base_->Read(rows, columns);
    meter_.Advance(rows.size());
  }
  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    base_->Measure(rows, sizes);
  }

 private:
  std::unique_ptr<TableReader> base_;
  ProgressMeter& meter_;
};

class MeteredTable final : public DerivedTable {
 public:
  MeteredTable(std::shared_ptr<const Table> from, ProgressMeter& meter)
      : DerivedTable(std::move(from)), meter_(meter) {}

  [[nodiscard]] PackMetadata metadata() const override { return base()->metadata(); }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader() const override {
    return std::make_unique<MeteredReader>(base()->NewReader(), meter_);
  }

  // Every pass in order asks this first.
  [[nodiscard]] TaskSource<Batch> Stream(BatchLimits limits) const override {
    limits.progress = &meter_;
    TaskSource<Batch> stream = base()->Stream(limits);
    if (!stream) meter_.Expect(ProgressUnit::kRows, rows());
    return stream;
  }

  [[nodiscard]] std::shared_ptr<const Table> Payloads() const override {
    const std::shared_ptr<const Table> payloads = base()->Payloads();
    return payloads ? Metered(*payloads, meter_) : nullptr;
  }

 private:
  ProgressMeter& meter_;
};

}  // namespace

std::shared_ptr<const Table> Metered(const Table& table, ProgressMeter& meter) {
  return std::make_shared<MeteredTable>(table.shared_from_this(), meter);
}

}  // namespace headrace
