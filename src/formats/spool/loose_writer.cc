#include "formats/spool/loose_writer.h"

#include <algorithm>

#include "column/by_column.h"

namespace headrace {
namespace {

// Returns the columns of `batch` that were read and that `wanted` accepts.
Batch ColumnsRead(const Batch& batch, const ColumnFilter& wanted) {
  const auto fields = std::make_shared<Schema>();
  Batch kept{fields, {}, batch.num_rows};
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    if (!batch.columns[i] || !wanted((*batch.schema)[i].name)) continue;
    fields->push_back((*batch.schema)[i]);
    kept.columns.push_back(batch.columns[i]);
  }
  return kept;
}

// Searching for the best encoding of token ids takes longer than reading them from their file, and
// makes them only a quarter smaller than plain bit-packing does.
CodecOptions QuickCodec(const Batch& batch) {
  uint64_t tokens = 0;
  uint64_t others = 0;
  for (const auto& column : batch.columns) {
    const Feature& type = column->type;
    const bool is_tokens = IsNumber(type.dtype) && !IsFloat(type.dtype) && !type.shape.empty();
    (is_tokens ? tokens : others) += SizeInMemory(*column);
  }
  if (tokens / 16 <= others) return {};
  return {Codec::kCascaded, {.num_rles = 0, .num_deltas = 0}};
}

}  // namespace

std::shared_ptr<const Schema> GivenSchema(const Opening& opening) {
  return opening.options.schema ? std::make_shared<const Schema>(opening.Choose({})) : nullptr;
}

Batch CastLoose(const LooseBatch& batch, const std::shared_ptr<const Schema>& schema) {
  Batch cast = EmptyBatch(schema);
  cast.num_rows = batch.rows.num_rows;
  try {
    AppendByName(ColumnsRead(batch.rows, [](const std::string& /*name*/) { return true; }), *schema,
                 cast.columns, *batch.rows.schema);
  } catch (const DataError& error) {
    throw batch.blame(error.location().record.value_or(0), error.problem());
  }
  return cast;
}

LooseWriter::Prepared LooseWriter::Prepare(const LooseBatch& batch) const {
  Prepared piece{Findings(batch, choice_, /*skips_types=*/given_ != nullptr), {}, batch.blame};
  if (batch.rows.num_rows == 0) return piece;
  const Batch kept =
      given_
          ? CastLoose(batch, given_)
          : ColumnsRead(batch.rows, [&](const std::string& name) { return choice_.Wants(name); });
  // A column is stored as it will most likely be read, which is the quick way.
  for (const auto& column : kept.columns) {
    if (given_ || column->type.dtype == DType::kNull ||
        std::ranges::count(column->validity.bytes(), std::byte{0}) > 0)
      continue;
    column->type.nullable = false;
    column->validity.Clear();
  }
  piece.group.emplace(kept, codec_ ? CodecOptions{*codec_} : QuickCodec(kept));
  piece.group->columns.clear();  // the pack's own footer would not let a dtype widen
  return piece;
}

void LooseWriter::Add(const Prepared& piece) {
  try {
    findings_.Append(piece.findings, choice_);
  } catch (const DataError& error) {
    throw piece.blame(error.location().record.value_or(0), error.problem());
  }
  if (piece.group) writer_.Write(*piece.group);
}

}  // namespace headrace
