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
  CastReader(const Table& source, uint64_t epoch, const Schema& schema, bool rounds)
      : source_(source.NewReader(epoch)), read_(EmptyBatch(source.schema())), rounds_(rounds) {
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
      AppendByName(rounds_ ? Rounded() : read_, cast_schema_, targets, *read_.schema);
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
  // Returns what was read, with each number that goes to a float column as the nearest such float.
  [[nodiscard]] Batch Rounded() const {
    Batch rounded = read_;
    for (const auto& [name, type] : cast_schema_) {
      std::shared_ptr<Column>& column = rounded.columns[FindField(*read_.schema, name)];
      if (!IsFloat(type.dtype) || !IsNumber(column->type.dtype)) continue;
      const auto wide = std::make_shared<Column>(
          Feature{DType::kFloat64, column->type.shape, column->type.nullable});
      ColumnBuilder(*wide).AppendColumn(*column);
      for (double& value : wide->values.As<double>()) value = RoundTo(type.dtype, value);
      column = wide;
    }
    return rounded;
  }

  std::unique_ptr<TableReader> source_;
  Batch read_;
  bool rounds_;
  // The source appends these columns itself. Each has its number there and in the view.
  std::vector<std::pair<size_t, size_t>> exact_;
  std::vector<size_t> cast_fields_;
  Schema cast_schema_;
};

class CastView final : public View {
 public:
  // `source` is what View::Narrowed() made of `from`.
  CastView(TablePtr from, TablePtr source, Schema schema, bool rounds = false)
      : View(std::move(from)),
        source_(std::move(source)),
        schema_(std::make_shared<const Schema>(std::move(schema))),
        rounds_(rounds) {}

  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    if (*source_->schema() == *schema_) return source_->NewReader(epoch);
    return std::make_unique<CastReader>(*source_, epoch, *schema_, rounds_);
  }
  [[nodiscard]] uint64_t fingerprint() const override { return base()->fingerprint(); }

  void Save(Recipe& recipe) const override {
    SaveAs(ViewKind::kCast, std::vector<uint64_t>(rounds_ ? 1 : 0), recipe);
    AppendSchema(*schema_, recipe.bytes);
  }

 private:
  [[nodiscard]] TablePtr Narrowed(const Schema& kept) const override {
    return rounds_ ? shared_from_this() : base()->WithColumns(std::nullopt, kept);
  }

  TablePtr source_;
  std::shared_ptr<const Schema> schema_;
  bool rounds_;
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

TablePtr CastRounding(const TablePtr& table, const std::map<std::string, DType>& casts) {
  if (casts.empty()) return table;
  Schema schema = *table->schema();
  for (const auto& [name, dtype] : casts) schema[FindField(schema, name)].type.dtype = dtype;
  CheckNewSchema(schema, "cast");
  return std::make_shared<CastView>(table, table, std::move(schema), /*rounds=*/true);
}

TablePtr RestoreCast(const SavedView& saved) {
  const bool rounds = !saved.numbers.empty();
  saved.Expect(rounds ? 1 : 0);
  Schema schema = ReadSchema(saved.rest);
  if (!rounds) return saved.bases[0]->WithColumns(std::nullopt, std::move(schema));
  std::map<std::string, DType> casts;
  for (const auto& [name, type] : schema) casts[name] = type.dtype;
  return CastRounding(saved.bases[0], casts);
}

}  // namespace headrace
