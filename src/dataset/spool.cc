#include "dataset/spool.h"

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "column/loose_rows.h"
#include "dataset/derived_table.h"
#include "dataset/pack_format.h"

namespace headrace {
namespace {

// The rows of the scratch pack, as those of the files that they came from.
class SpooledTable final : public DerivedTable {
 public:
  SpooledTable(std::shared_ptr<const Table> pack, std::vector<std::filesystem::path> inputs)
      : DerivedTable(std::move(pack)), inputs_(std::move(inputs)) {}

  [[nodiscard]] std::vector<std::filesystem::path> InputFiles() const override { return inputs_; }

 private:
  std::vector<std::filesystem::path> inputs_;
};

// `names` are all that the rows have, for the sake of one that is mistyped.
Batch CastTo(const std::shared_ptr<const Schema>& schema, const Batch& batch, const Schema& names) {
  std::map<std::string_view, const Column*> columns;
  for (size_t i = 0; i < batch.columns.size(); ++i)
    columns[(*batch.schema)[i].name] = batch.columns[i].get();
  Batch cast = EmptyBatch(schema);
  cast.num_rows = batch.num_rows;
  for (size_t i = 0; i < schema->size(); ++i) {
    const std::string& name = (*schema)[i].name;
    const Column* from = columns[name];
    ColumnBuilder builder(*cast.columns[i]);
    try {
      if (from != nullptr) builder.AppendColumn(*from);
      for (size_t row = 0; from == nullptr && row < batch.num_rows; ++row) builder.AppendMissing();
    } catch (const DataError& error) {
      throw DataError(
          {.record = error.location().record.value_or(0)},
          fmt::format("column {}: {}",
                      from != nullptr ? Quoted(name) : QuotedWithHint(name, NamesOf(names)),
                      error.problem()));
    }
  }
  return cast;
}

// A single value counts as a list of one, but rows with no values fit any depth.
void Widen(const ColumnSummary& part, ColumnSummary& total) {
  const auto has_nulls = [](const ColumnSummary& column, const ColumnSummary& other) {
    return column.type.dtype == DType::kNull && column.values > 0 &&
           other.type.dtype != DType::kNull;
  };
  const std::optional<DType> dtype = WiderDType(total.type.dtype, part.type.dtype);
  if (!dtype || has_nulls(part, total) || has_nulls(total, part))
    ThrowUnlike(part.type.dtype, total.type.dtype);
  std::vector<int64_t> shape(std::max(total.type.shape.size(), part.type.shape.size()));
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    const auto length = [&](const ColumnSummary& column, const ColumnSummary& other) {
      if (dim < column.type.shape.size()) return column.type.shape[dim];
      return column.values > 0 ? 1 : other.type.shape[dim];
    };
    shape[dim] = length(total, part) == length(part, total) ? length(total, part) : kRagged;
  }
  total.type = {*dtype, std::move(shape)};
  AddCounts(part, total);
}

}  // namespace

Spool::Spool(Opening opening, const std::filesystem::path& destination)
    : opening_(std::move(opening)), file_(destination), writer_(file_, {}) {
  const OpenOptions& options = opening_.options;
  if (!options.payload.empty()) throw UsageError("only record files have payloads");
  if (options.schema) {
    given_ = std::make_shared<const Schema>(opening_.Choose({}));
    choice_.names.emplace();
    for (const auto& [name, type] : *given_) (*choice_.names)[name] = type.dtype;
  } else if (options.columns) {
    choice_.names.emplace();
    for (const std::string& name : *options.columns) (*choice_.names)[name] = DType::kNull;
  }
}

Spool::Piece Spool::Prepare(Batch batch) const {
  Piece piece{batch.num_rows};
  const auto fields = std::make_shared<Schema>();
  Batch kept{fields, {}, batch.num_rows};
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    const auto& [name, type] = (*batch.schema)[i];
    const std::shared_ptr<Column>& column = batch.columns[i];
    ColumnSummary& summary = piece.columns.emplace_back(ColumnSummary{name});
    uint64_t& first_row = piece.first_rows.emplace_back();
    if (!column || !choice_.Wants(name)) continue;
    fields->push_back({name, type});
    kept.columns.push_back(column);
    summary = Summarize(name, *column);
    if (given_) {
      summary.type = {DType::kNull};  // the cast judges the types
      continue;
    }
    summary.type = {type.dtype, type.shape};
    while (summary.present > 0 && !column->IsValid(first_row)) ++first_row;
    // Stored as it will most likely be read, which is the quick way.
    if (summary.present == batch.num_rows && type.dtype != DType::kNull) {
      column->type.nullable = false;
      column->validity.Clear();
    }
  }
  if (piece.rows == 0) return piece;
  piece.group.emplace(given_ ? CastTo(given_, kept, *batch.schema) : kept,
                      CodecOptions{Codec::kNone});
  piece.group->columns.clear();  // the pack's own footer would not let a dtype widen
  return piece;
}

void Spool::Add(Piece piece) {
  for (size_t i = 0; i < piece.columns.size(); ++i) {
    const ColumnSummary& column = piece.columns[i];
    const auto [position, is_new] = positions_.try_emplace(column.name, columns_.size());
    try {
      if (columns_.size() == kMaxColumns && is_new)
        throw DataError("there are more than 100,000 columns");
      is_new ? columns_.push_back(column) : Widen(column, columns_[position->second]);
    } catch (const DataError& error) {
      throw DataError({.record = piece.first_rows[i]},
                      fmt::format("column {}: {}", Quoted(column.name), error.problem()));
    }
  }
  rows_ += piece.rows;
  if (piece.group) writer_.Write(*piece.group);
}

void Spool::NoteUnit(const std::string& column, const std::string& warning) {
  const auto [earlier, is_new] = units_.try_emplace(column, warning);
  if (earlier->second != warning) {
    throw DataError(
        fmt::format("{}, but in earlier rows {}; cast them to one unit", warning, earlier->second));
  }
  if (is_new && choice_.DTypeOf(column) == DType::kNull) opening_.warnings.push_back(warning);
}

Schema Spool::found() const {
  Schema schema = SchemaOf(columns_);
  for (size_t i = 0; i < schema.size(); ++i) {
    Feature& type = schema[i].type;
    type.nullable = columns_[i].present < rows_ || type.dtype == DType::kNull;
  }
  return schema;
}

bool Spool::HasInnerColumns(const std::string& name) const {
  const auto inner = positions_.lower_bound(name + '.');
  return may_hide_structs_ && inner != positions_.end() && inner->first.starts_with(name + '.');
}

bool Spool::IsStruct(const Field& field) const {
  return !choice_.names && field.type.dtype == DType::kNull && HasInnerColumns(field.name);
}

// One that is null in some row would otherwise pass for a column with no values.
void Spool::RefuseChosenStructs() const {
  for (const ColumnSummary& column : columns_) {
    if (!choice_.Wants(column.name) || column.values > 0 || !HasInnerColumns(column.name)) continue;
    throw KeyError(fmt::format("{} is a struct; name its fields, such as {}", Quoted(column.name),
                               Quoted(positions_.lower_bound(column.name + '.')->first)));
  }
}

Dataset Spool::Finish() {
  if (choice_.names) RefuseChosenStructs();
  writer_.Finish();
  Schema schema = found();
  // Where a struct is null its columns are missing, which says as much.
  std::erase_if(schema,
                [&](const Field& field) { return field.type.shape.empty() && IsStruct(field); });
  std::vector<std::filesystem::path> inputs;
  for (const auto& file : opening_.files) inputs.push_back(file->path());
  Opening pack(
      {},
      {.schema = opening_.Choose(schema), .format = "pack", .threads = opening_.options.threads});
  pack.warnings = opening_.warnings;
  pack.pack_in_ram = file_.Map(inputs.size() == 1 ? opening_.files[0]->name() : "the input");
  return Dataset(std::make_shared<SpooledTable>(OpenPacks(std::move(pack)), std::move(inputs)));
}

}  // namespace headrace
