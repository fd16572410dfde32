#include "formats/megatron/writer.h"

#include <algorithm>

#include "base/partition.h"
#include "base/text.h"
#include "column/builder.h"
#include "formats/megatron_sets.h"
#include "io/paths.h"
#include "records/megatron.h"
#include "table/batches.h"

namespace headrace {
namespace {

// The one column that is not `document` or `mode`.
const Field& FindTokens(const Schema& schema) {
  const auto is_other = [](const Field& field) {
    return (field.name != "document" && field.name != "mode") || !field.type.shape.empty() ||
           !IsNumber(field.type.dtype);
  };
  const auto tokens = std::ranges::find_if(schema, is_other);
  if (std::ranges::count_if(schema, is_other) != 1 || !IsNumber(tokens->type.dtype) ||
      tokens->type.shape.size() > 1) {
    throw DataError(fmt::format(
        R"(Megatron holds one list of numbers a row, and "document" and "mode"; that does not fit the columns {}, so pick some)",
        ListNames(schema)));
  }
  return *tokens;
}

// The numbers of a row, as `dtype`.
ByteSpan CastRow(const Batch& batch, std::string_view name, size_t row, DType dtype, Buffer& out) {
  const Column& column = batch[name];
  if (!column.IsValid(row))
    throw DataError(fmt::format("Megatron cannot hold a missing {}", Quoted(name)));
  const Range values = ValuesBelow(column, 0, {row, row + 1});
  out.Resize(values.size() * SizeOf(dtype));
  CastNumbers({column.type.dtype, column.values.data() + values.begin * SizeOf(column.type.dtype),
               values.size()},
              dtype, out.data());
  return out.bytes();
}

}  // namespace

void WriteMegatron(const Table& table, const std::filesystem::path& path,
                   const ConvertOptions& /*options*/, Outputs& outputs) {
  const Schema& schema = *table.schema();
  const Field& tokens = FindTokens(schema);
  const auto has = [&](std::string_view name) {
    return name != tokens.name && std::ranges::count(schema, name, &Field::name) > 0;
  };
  const bool has_documents = has("document");
  const bool has_modes = has("mode");
  const MegatronSets sets(has_documents ? table.metadata() : PackMetadata());
  // In whole sets, a number that no row has is an empty document.
  const uint64_t all_documents = sets.documents.total();
  const DType dtype = *MegatronIndexWriter::StoredAs(tokens.type.dtype);
  const std::filesystem::path prefix =
      path.extension() == ".bin" ? std::filesystem::path(path).replace_extension() : path;
  CheckIdxIsFree(prefix.native() + ".bin", ".rec");
  Sink& data = outputs.Add(prefix.native() + ".bin");
  Sink& index_sink = outputs.Add(prefix.native() + ".idx");
  MegatronIndexWriter index(dtype);

  Pipeline<Batch> batches = InParallel(ReadInOrder(table, 2 << 20), WritingThreads(table));
  Buffer scratch;
  uint64_t number = 0;
  uint64_t open_document = 0;
  while (const std::optional<Batch> batch = batches.Next()) {
    for (size_t row = 0; row < batch->num_rows; ++row, ++number) try {
        const uint64_t document =
            has_documents ? sets.DocumentsBeforeSetOf(number) +
                                Load<uint64_t>(
                                    CastRow(*batch, "document", row, DType::kInt64, scratch).data())
                          : number;
        if (std::exchange(open_document, document) != document && number > 0) index.EndDocument();
        while (index.documents() < std::min(document, all_documents)) index.EndDocument();
        std::optional<int8_t> mode;
        if (has_modes)
          mode = Load<int8_t>(CastRow(*batch, "mode", row, DType::kInt8, scratch).data());
        data.Write(CastRow(*batch, tokens.name, row, dtype, scratch));
        index.AddSequence(scratch.size() / SizeOf(dtype), mode);
      } catch (const DataError& error) {
        throw error.Within({.record = number});
      }
  }
  if (number > 0) index.EndDocument();
  while (index.documents() < all_documents) index.EndDocument();
  index.Write(index_sink);
}

}  // namespace headrace
