#include "views/metered.h"

#include "views/view.h"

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

class MeteredView final : public View, RecordAccess {
 public:
  MeteredView(TablePtr from, ProgressMeter& meter) : View(std::move(from)), meter_(meter) {}

  [[nodiscard]] PackMetadata metadata() const override { return base()->metadata(); }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<MeteredReader>(base()->NewReader(epoch), meter_);
  }

  [[nodiscard]] uint64_t fingerprint() const override { return base()->fingerprint(); }
  void Save(Recipe& recipe) const override { base()->Save(recipe); }
  [[nodiscard]] const RecordAccess& records() const override { return *this; }

  // Every pass in order asks this first.
  [[nodiscard]] TaskSource<Batch> Stream(BatchLimits limits) const override {
    limits.progress = &meter_;
    TaskSource<Batch> stream = base()->records().Stream(limits);
    if (!stream) meter_.Expect(ProgressUnit::kRows, rows());
    return stream;
  }

  [[nodiscard]] TablePtr Payloads() const override {
    const TablePtr payloads = base()->records().Payloads();
    return payloads ? Metered(*payloads, meter_) : nullptr;
  }

 private:
  ProgressMeter& meter_;
};

}  // namespace

TablePtr Metered(const Table& table, ProgressMeter& meter) {
  return std::make_shared<MeteredView>(table.shared_from_this(), meter);
}

}  // namespace headrace
