// The view that View::WithColumns() makes: some columns of another view, perhaps in other types.
#include "column/by_column.h"
#include "column/positions.h"
#include "column/serialize.h"
#include "table/batches.h"
#include "views/view.h"

namespace headrace {
namespace {

class CastReader final : public TableReader {
 public:
  CastReader(const Table& source, uint64_t epoch, const Schema& schema)
      : source_(source.NewReader(epoch)), read_(EmptyBatch(source.schema())) {
    const Positions positions(*read_.schema);
    for (size_t field = 0; field < schema.size(); ++field) {
      const std::optional<size_t> own = positions.Find(schema[field].name);
      if (own && IsExact((*read_.schema)[*own].type, schema[field].type)) {
        exact_.emplace_back(*own, field);
      } else {
        cast_fields_.push_back(field);
        cast_schema_.push_back(schema[field]);
      }
    }
  }

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    for (const auto& column : read_.columns) column->Clear();
    std::vector<std::shared_ptr<Column>> targets = read_.columns;
    for (const auto& [own, field] : exact_) targets[own] = columns[field];
    source_->Read(rows, targets);
    read_.num_rows = rows.size();
    targets.clear();
    for (const size_t field : cast_fields_) targets.push_back(columns[field]);
    try {
      AppendByName(read_, cast_schema_, targets, *read_.schema);
    } catch (const DataError& error) {
      throw DataError({.record = rows[error.location().record.value_or(0)]}, error.problem());
    }
  }

  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    source_->Measure(rows, sizes);
    const uint64_t fixed = FixedRowSize(*read_.schema);
    for (uint64_t& size : std::span(sizes, rows.size())) size += fixed;
  }

  Location Locate(uint64_t row) override { return source_->Locate(row); }

 private:
  std::unique_ptr<TableReader> source_;
  Batch read_;
  // The source appends these columns itself. Each has its number there and in the view.
  std::vector<std::pair<size_t, size_t>> exact_;
  std::vector<size_t> cast_fields_;
  Schema cast_schema_;
};

class CastView final : public View {
 public:
  // `source` is what View::Narrowed() made of `from`.
  CastView(TablePtr from, TablePtr source, Schema schema)
      : View(std::move(from)),
        source_(std::move(source)),
        schema_(std::make_shared<const Schema>(std::move(schema))) {}

  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    if (*source_->schema() == *schema_) return source_->NewReader(epoch);
    return std::make_unique<CastReader>(*source_, epoch, *schema_);
  }
  [[nodiscard]] uint64_t fingerprint() const override { return base()->fingerprint(); }

  void Save(Recipe& recipe) const override {
    SaveAs(ViewKind::kCast, {}, recipe);
    AppendSchema(*schema_, recipe.bytes);
  }

 private:
  [[nodiscard]] TablePtr Narrowed(const Schema& kept) const override {
    return base()->WithColumns(std::nullopt, kept);
  }

  TablePtr source_;
  std::shared_ptr<const Schema> schema_;
};

}  // namespace

TablePtr View::WithColumns(std::optional<std::vector<std::string>> columns, Schema schema) const {
  const Schema& own = *this->schema();
  Schema chosen =
      Opening({}, {.columns = std::move(columns), .schema = std::move(schema)}).Choose(own);
  const Positions positions(own);
  Schema kept;
  for (const Field& field : chosen) {
    if (const std::optional<size_t> position = positions.Find(field.name))
      kept.push_back(own[*position]);
  }
  TablePtr source = kept.empty() || kept == own ? shared_from_this() : Narrowed(kept);
  return std::make_shared<CastView>(shared_from_this(), std::move(source), std::move(chosen));
}

TablePtr RestoreCast(const SavedView& saved) {
  saved.Expect(0);
  return saved.bases[0]->WithColumns(std::nullopt, ReadSchema(saved.rest));
}

}  // namespace headrace
