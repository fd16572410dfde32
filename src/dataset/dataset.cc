#include "headrace/dataset.h"

#include "base/crc.h"
#include "base/lazy.h"
#include "base/text.h"
#include "column/positions.h"
#include "column/serialize.h"
#include "cuda/memory.h"
#include "dataset/batches.h"
#include "dataset/cache.h"
#include "dataset/formats.h"
#include "dataset/gpu_cache.h"
#include "dataset/views.h"
#include "dataset/windows.h"

namespace headrace {

struct Dataset::Readers : Lazy<BatchReader> {};

Dataset Dataset::Open(const std::vector<std::filesystem::path>& paths, const OpenOptions& options) {
  return Dataset(OpenTable({Discover(paths, options.split), options}));
}

Dataset::Dataset(std::shared_ptr<const Table> table)
    : table_(std::move(table)), readers_(std::make_shared<Readers>()) {}

uint64_t Dataset::size() const { return table_->rows(); }
const Schema& Dataset::schema() const { return *table_->schema(); }
DatasetInfo Dataset::Describe() const { return table_->Describe(); }
std::vector<Damage> Dataset::damage() const { return table_->damage(); }
std::vector<std::string> Dataset::warnings() const { return table_->warnings(); }

Batch Dataset::Take(std::span<const uint64_t> rows) const {
  CheckRows(rows, size());
  return readers_->Get([&] { return BatchReader(table_, 0); }).Serve(rows);
}

BatchStream Dataset::Scan() const {
  constexpr uint64_t kBatchBytes = 2 << 20;
  return Prefetch(ReadInOrder(*table_, kBatchBytes), *table_);
}

Dataset Dataset::Slice(uint64_t start, uint64_t count, int64_t step) const {
  return Dataset(SliceRows(table_, start, count, step));
}

Dataset Dataset::Select(std::vector<uint64_t> rows) const {
  return Dataset(SelectRows(table_, std::move(rows)));
}

std::vector<Dataset> Dataset::Splits(uint64_t count) const {
  if (count == 0 || count > 1'000'000)
    throw UsageError("the number of splits must be from 1 to 1000000");
  std::vector<Dataset> pieces;
  for (std::shared_ptr<const Table>& piece : table_->Split(count))
    pieces.emplace_back(std::move(piece));
  return pieces;
}

Dataset Dataset::WithColumns(std::optional<std::vector<std::string>> columns,
                             std::optional<Schema> schema) const {
  if (!schema) return Dataset(table_->WithColumns(std::move(columns), this->schema()));
  // The present schema holds the defaults, which go on filling their columns.
  const OpenOptions& options = table_->opening().options;
  if (!options.defaults.empty() || options.schema) {
    const Positions positions(this->schema());
    for (Field& field : *schema) {
      const std::optional<size_t> own = positions.Find(field.name);
      if (own && !field.type.default_value)
        field.type.default_value = this->schema()[*own].type.default_value;
    }
  }
  return Dataset(table_->WithColumns(std::move(columns), std::move(*schema)));
}

Dataset Dataset::Windows(std::string_view column, uint64_t length, std::optional<uint64_t> stride,
                         std::optional<std::string_view> document) const {
  WindowFields fields{FindField(schema(), column)};
  if (document) fields.document = FindField(schema(), *document);
  return Dataset(WindowRows(table_, fields, {length, stride.value_or(length)}));
}

Dataset Dataset::Cache(const std::string& memory) const {
  if (memory == "ram") return Dataset(CacheInRam(*table_));
  if (const std::optional<int> device = cuda::FindDevice(memory))
    return Dataset(CacheOnGpu(table_, *device));
  // So that a mistyped name does not become a file.
  if (memory.find_first_of("/.") == std::string::npos) {
    throw UsageError(
        fmt::format(R"(unknown memory {}; expected "ram", "cuda" or a path, such as {})",
                    Quoted(memory), Quoted("./" + memory)));
  }
  return Dataset(CacheInFile(*table_, memory));
}

std::string Dataset::Serialize() const {
  if (table_->device()) {
    throw UsageError("a data set on a GPU cannot go to another process; cache it in each process");
  }
  Buffer out;
  AppendRelease(out);
  table_->opening().AppendTo(out);
  table_->SaveViews(out);
  AppendChecksum(0, 0, out);
  return std::string(AsText(out.bytes()));
}

Dataset Dataset::Deserialize(std::string_view serialized) {
  ByteCursor in(StripChecksum(AsBytes(serialized), 0, "a serialized data set's"));
  CheckRelease(in, "data set");
  std::shared_ptr<const Table> files = OpenTable(Opening::Read(in));
  return Dataset(ApplyViews(std::move(files), in));
}

}  // namespace headrace
