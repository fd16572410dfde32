#include "formats/records/webdataset_writer.h"

#include <map>

#include "base/text.h"
#include "io/paths.h"
#include "payload/json_writer.h"
#include "records/tar.h"
#include "records/webdataset.h"
#include "streams/compress.h"
#include "table/batches.h"

namespace headrace {
namespace {

// Readers decode a field by the end of its name, so a column's name gets the ending of its type.
std::string FieldNameOf(const Field& column) {
  const auto& [dtype, shape, nullable, fill] = column.type;
  const bool is_integer = dtype >= DType::kInt8 && dtype <= DType::kInt64;
  std::string name = LowerCase(column.name);
  if (shape.empty() && dtype == DType::kBytes) return name;
  std::string_view ending = "json";
  if (shape.empty() && dtype == DType::kString) ending = "txt";
  if (shape.empty() && is_integer) ending = "cls";
  return DTypeOfField(name) == DTypeOfField(ending) ? name : fmt::format("{}.{}", name, ending);
}

class SampleWriter {
 public:
  // Rows with no key column get `prefix` and their number.
  SampleWriter(const Schema& schema, std::string prefix, Sink& sink)
      : prefix_(std::move(prefix)), tar_(sink) {
    for (size_t i = 0; i < schema.size(); ++i) {
      const Field& column = schema[i];
      if (column.name == kKeyColumn) {
        if (!column.type.shape.empty())
          throw DataError("the column \"__key__\" must hold no lists");
        key_column_ = i;
      } else if (const auto [other, is_new] = fields_.try_emplace(FieldNameOf(column), i);
                 !is_new) {
        throw DataError(fmt::format("the columns {} and {} would both be the field {}; rename one",
                                    Quoted(schema[other->second].name), Quoted(column.name),
                                    Quoted(other->first)));
      }
    }
  }

  void Add(const Batch& batch, size_t row) {
    std::string key = KeyOf(batch, row);
    if (rows_ > 0 && key == last_key_)
      Refuse(fmt::format("it has the key {} of the row before, and would join its sample",
                         Quoted(key)));
    uint64_t size = 0;
    for (const auto& [field, column] : fields_) {
      if (!batch.columns[column]->IsValid(row)) continue;
      const std::string name = fmt::format("{}.{}", key, field);
      const std::optional<webdataset::MemberName> read = webdataset::SplitName(name);
      if (!read || read->key != key || name.find('\0') != std::string::npos) {
        Refuse(
            fmt::format("the name {} would not be read as the key {} and the field {}; a key "
                        "ends at the first dot after the last slash",
                        Quoted(name), Quoted(key), Quoted(field)));
      }
      const std::string_view data = TextOf(*batch.columns[column], row);
      size += data.size() + name.size() + 4 * tar::kBlockSize;
      if (size + 2 * tar::kPaddedSize > webdataset::kLargestSample)
        Refuse("it is over the limit of 2 GiB");
      tar_.Add(name, AsBytes(data));
    }
    if (size == 0) Refuse("it has no value besides its key, and a sample must have a field");
    last_key_ = std::move(key);
    ++rows_;
  }

  void Finish() { tar_.Finish(); }

 private:
  [[noreturn]] void Refuse(std::string_view problem) const {
    throw DataError({.record = rows_}, problem);
  }

  std::string KeyOf(const Batch& batch, size_t row) {
    if (!key_column_) return fmt::format("{}{:09}", prefix_, rows_);
    if (!batch.columns[*key_column_]->IsValid(row)) Refuse("its \"__key__\" is missing");
    return std::string(TextOf(*batch.columns[*key_column_], row));
  }

  // The result lasts until the next call.
  std::string_view TextOf(const Column& column, size_t row) {
    if (IsText(column.type.dtype) && column.type.shape.empty()) return column.String(row);
    json_.clear();
    AppendJsonValue(column, row, json_);
    return json_;
  }

  std::string prefix_;
  tar::Writer tar_;
  std::optional<size_t> key_column_;
  std::map<std::string, size_t> fields_;  // each with the number of its column
  std::string last_key_;
  std::string json_;
  uint64_t rows_ = 0;
};

}  // namespace

void WriteWebDataset(const Table& table, const std::filesystem::path& path,
                     const ConvertOptions& options, Outputs& outputs) {
  constexpr uint64_t kBatchBytes = 2 << 20;
  const std::optional<ShardName> shard = ParseShardName(path);
  Sink& file = outputs.Add(path);
  const std::unique_ptr<CompressingSink> gzip = Compress(file, {options.compression});
  SampleWriter writer(*table.schema(), shard ? fmt::format("{:05}_", shard->number) : "",
                      gzip ? *gzip : file);
  Pipeline<Batch> batches = InParallel(ReadInOrder(table, kBatchBytes), WritingThreads(table));
  while (const std::optional<Batch> batch = batches.Next()) {
    for (size_t row = 0; row < batch->num_rows; ++row) writer.Add(*batch, row);
  }
  writer.Finish();
  if (gzip) gzip->Finish();
}

}  // namespace headrace
