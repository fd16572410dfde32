#include "formats/spool/spool.h"

#include <algorithm>

#include "base/text.h"
#include "column/by_column.h"
#include "column/loose_rows.h"
#include "formats/pack/format.h"

namespace headrace {
namespace {

// `known` lists all the columns that the rows have, for the sake of a name that is mistyped.
Batch CastTo(const std::shared_ptr<const Schema>& schema, const Batch& batch, const Schema& known) {
  Batch cast = EmptyBatch(schema);
  cast.num_rows = batch.num_rows;
  AppendByName(batch, *schema, cast.columns, known);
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

Spool::Spool(Opening opening, const std::filesystem::path& destination, Codec codec)
    : opening_(std::move(opening)), codec_(codec), file_(destination), writer_(file_, {}) {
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

Spool::Prepared Spool::Prepare(Batch batch) const {
  Prepared piece{batch.num_rows};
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
  piece.group.emplace(given_ ? CastTo(given_, kept, *batch.schema) : kept, CodecOptions{codec_});
  piece.group->columns.clear();  // the pack's own footer would not let a dtype widen
  return piece;
}

void Spool::Add(Prepared piece) {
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

// A struct that is null in some row would otherwise pass for a column with no values.
void Spool::RefuseChosenStructs() const {
  for (const ColumnSummary& column : columns_) {
    if (!choice_.Wants(column.name) || column.values > 0 || !HasInnerColumns(column.name)) continue;
    throw KeyError(fmt::format("{} is a struct; name its fields, such as {}", Quoted(column.name),
                               Quoted(positions_.lower_bound(column.name + '.')->first)));
  }
}

TablePtr Spool::Finish() {
  if (choice_.names) RefuseChosenStructs();
  const auto classes = classes_.Agreed(opening_.warnings);
  writer_.Finish(classes ? ClassesMetadata(*classes) : PackMetadata());
  Schema schema = found();
  // Where a struct is null its columns are missing, which says as much.
  std::erase_if(schema,
                [&](const Field& field) { return field.type.shape.empty() && IsStruct(field); });
  std::vector<std::filesystem::path> inputs;
  for (const auto& file : opening_.files) inputs.push_back(file->path());
  Opening pack({}, {.schema = opening_.Choose(schema), .threads = opening_.options.threads});
  pack.warnings = opening_.warnings;
  const std::string name = inputs.size() == 1 ? opening_.files[0]->name() : "the input";
  return OpenMemoryPack(std::move(pack), {file_.Map(name), std::move(inputs)});
}

}  // namespace headrace
