#include "headrace/dataset.h"

#include "base/crc.h"
#include "base/lazy.h"
#include "base/text.h"
#include "column/positions.h"
#include "column/serialize.h"
#include "cuda/memory.h"
#include "dataset/cache.h"
#include "dataset/formats.h"
#include "table/batches.h"
#include "views/gpu_cache.h"
#include "views/passes.h"
#include "views/row_views.h"
#include "views/saved_views.h"

namespace headrace {

struct Dataset::Readers : Lazy<BatchReader> {};

Dataset Dataset::Open(const std::vector<std::filesystem::path>& paths, const OpenOptions& options) {
  Opening opening(Discover(paths, options), options);
  return Dataset(OpenTable(std::move(opening)));
}

Dataset::Dataset(TablePtr table)
    : table_(std::move(table)), readers_(std::make_shared<Readers>()) {}

uint64_t Dataset::size() const { return table_->rows(); }
const Schema& Dataset::schema() const { return *table_->schema(); }
DatasetInfo Dataset::Describe() const { return headrace::Describe(*table_); }
std::vector<Damage> Dataset::damage() const { return DamageOf(*table_); }
std::vector<std::string> Dataset::warnings() const { return WarningsOf(*table_); }

std::optional<std::vector<std::string>> Dataset::classes() const {
  const auto& classes = table_->traits().classes;
  return classes ? std::optional(*classes) : std::nullopt;
}

Batch Dataset::Take(std::span<const uint64_t> rows) const {
  CheckRows(rows, size());
  return readers_->Get([&] { return BatchReader(table_, 0); }).Serve(rows);
}

Column Dataset::ReadColumn(std::string_view name) const {
  return ReadWholeColumn(*table_, FindField(schema(), name));
}

BatchStream Dataset::Scan() const { return ScanRows(*table_); }

std::vector<Dataset> Dataset::Splits(uint64_t count) const {
  if (count == 0 || count > 1'000'000)
    throw UsageError("the number of splits must be from 1 to 1000000");
  Tables pieces = table_->Split(count);
  if (pieces.empty()) pieces = EvenSlices(table_, count);
  return {pieces.begin(), pieces.end()};
}

Dataset Dataset::WithColumns(std::optional<std::vector<std::string>> columns,
                             std::optional<Schema> schema) const {
  if (!schema) return Dataset(table_->WithColumns(std::move(columns), this->schema()));
  // The present schema holds the defaults, which go on filling their columns.
  const auto may_have_defaults = [](const FileTable* source) {
    const OpenOptions& options = source->opening().options;
    return !options.defaults.empty() || options.schema;
  };
  if (std::ranges::any_of(table_->sources(), may_have_defaults)) {
    const Positions positions(this->schema());
    for (Field& field : *schema) {
      const std::optional<size_t> own = positions.Find(field.name);
      if (own && !field.type.default_value)
        field.type.default_value = this->schema()[*own].type.default_value;
    }
  }
  return Dataset(table_->WithColumns(std::move(columns), std::move(*schema)));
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
  if (table_->traits().device) {
    throw UsageError("a data set on a GPU cannot go to another process; cache it in each process");
  }
  Recipe recipe;
  AppendRelease(recipe.bytes);
  table_->Save(recipe);
  AppendChecksum(0, 0, recipe.bytes);
  return std::string(AsText(recipe.bytes.bytes()));
}

Dataset Dataset::Deserialize(std::string_view serialized) {
  ByteCursor in(StripChecksum(AsBytes(serialized), 0, "a serialized data set's"));
  CheckRelease(in, "data set");
  Tables stack;
  while (!in.empty()) {
    if (const auto kind = in.Read<uint8_t>("a table's kind"); kind != Recipe::kFiles) {
      RestoreView(ViewKind{kind}, in, stack);
      continue;
    }
    Opening opening = Opening::Read(in);
    const Format& format = FindFormat(opening.options.format);
    if (format.load_library != nullptr) format.load_library();
    stack.push_back(format.restore(std::move(opening), in));
  }
  if (stack.size() != 1) ThrowUnfitParts();
  return Dataset(stack[0]);
}

}  // namespace headrace
