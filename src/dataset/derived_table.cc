#include "dataset/derived_table.h"

#include "base/text.h"
#include "column/builder.h"
#include "column/positions.h"
#include "column/serialize.h"
#include "dataset/batches.h"
#include "dataset/opening.h"
#include "dataset/views.h"

namespace headrace {
namespace {

class CastReader final : public TableReader {
 public:
  CastReader(const Table& base, const Schema& schema)
      : base_(base.NewReader()), read_(EmptyBatch(base.schema())), schema_(schema) {
    const Positions positions(*read_.schema);
    for (const Field& field : schema) sources_.push_back(positions.Find(field.name));
  }

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    for (const auto& column : read_.columns) column->Clear();
    base_->Read(rows, read_.columns);
    for (size_t field = 0; field < columns.size(); ++field) {
      const std::string& name = schema_[field].name;
      ColumnBuilder builder(*columns[field]);
      try {
        if (sources_[field]) {
          builder.AppendColumn(*read_.columns[*sources_[field]]);
        } else {
          for (size_t i = 0; i < rows.size(); ++i) builder.AppendMissing();
        }
      } catch (const DataError& error) {
        throw DataError({.record = rows[error.location().record.value_or(0)]},
                        fmt::format("column {}: {}", Quoted(name), error.problem()));
      }
    }
  }

  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    base_->Measure(rows, sizes);
    const uint64_t fixed = FixedRowSize(*read_.schema);
    for (uint64_t& size : std::span(sizes, rows.size())) size += fixed;
  }

 private:
  std::unique_ptr<TableReader> base_;
  Batch read_;
  const Schema& schema_;
  std::vector<std::optional<size_t>> sources_;  // for each field, its column in `read_`
};

class CastTable final : public DerivedTable {
 public:
  CastTable(std::shared_ptr<const Table> from, Schema schema)
      : DerivedTable(std::move(from)), schema_(std::make_shared<const Schema>(std::move(schema))) {}

  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader() const override {
    return std::make_unique<CastReader>(*base(), *schema_);
  }

  void SaveViews(Buffer& out) const override {
    base()->SaveViews(out);
    SaveView(ViewKind::kCast, {}, out);
    AppendSchema(*schema_, out);
  }

 private:
  std::shared_ptr<const Schema> schema_;
};

}  // namespace

std::shared_ptr<const Table> DerivedTable::WithColumns(
    std::optional<std::vector<std::string>> columns, Schema schema) const {
  const Opening choice({}, {.columns = std::move(columns), .schema = std::move(schema)});
  return std::make_shared<CastTable>(shared_from_this(), choice.Choose(*this->schema()));
}

}  // namespace headrace
