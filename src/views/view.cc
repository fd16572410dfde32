#include "views/view.h"

#include <set>

#include "base/fingerprint.h"
#include "column/by_column.h"
#include "column/serialize.h"
#include "table/batches.h"

namespace headrace {
namespace {

// No one base decides: a local source must not hold back the threads of a remote one.
Traits CombinedTraits(const Tables& bases) {
  Traits all = bases.front()->traits();
  for (const TablePtr& base : std::span(bases).subspan(1)) {
    const Traits& own = base->traits();
    all.threads = all.threads.With(own.threads);
    all.may_map = all.may_map && own.may_map;
    all.changes_with_epoch = all.changes_with_epoch || own.changes_with_epoch;
    all.has_sentences = all.has_sentences || own.has_sentences;
    if (all.omission.empty()) all.omission = own.omission;
    all.warnings.insert(all.warnings.end(), own.warnings.begin(), own.warnings.end());
  }
  std::set<std::vector<std::string>> lists;
  for (const TablePtr& base : bases) {
    const auto& classes = base->traits().classes;
    if (classes && bases.size() > 1) lists.insert(*classes);
    if (!classes || lists.size() > 1) all.classes = nullptr;
  }
  if (lists.size() > 1) all.warnings.emplace_back(kUnlikeClasses);
  return all;
}

class CastReader final : public TableReader {
 public:
  CastReader(const Table& base, uint64_t epoch, const Schema& schema)
      : base_(base.NewReader(epoch)), read_(EmptyBatch(base.schema())), schema_(schema) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    for (const auto& column : read_.columns) column->Clear();
    base_->Read(rows, read_.columns);
    read_.num_rows = rows.size();
    try {
      AppendByName(read_, schema_, columns, *read_.schema);
    } catch (const DataError& error) {
      throw DataError({.record = rows[error.location().record.value_or(0)]}, error.problem());
    }
  }

  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    base_->Measure(rows, sizes);
    const uint64_t fixed = FixedRowSize(*read_.schema);
    for (uint64_t& size : std::span(sizes, rows.size())) size += fixed;
  }

  Location Locate(uint64_t row) override { return base_->Locate(row); }

 private:
  std::unique_ptr<TableReader> base_;
  Batch read_;
  const Schema& schema_;
};

class CastView final : public View {
 public:
  CastView(TablePtr from, Schema schema)
      : View(std::move(from)), schema_(std::make_shared<const Schema>(std::move(schema))) {}

  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<CastReader>(*base(), epoch, *schema_);
  }
  [[nodiscard]] uint64_t fingerprint() const override { return base()->fingerprint(); }

  void Save(Recipe& recipe) const override {
    SaveAs(ViewKind::kCast, {}, recipe);
    AppendSchema(*schema_, recipe.bytes);
  }

 private:
  std::shared_ptr<const Schema> schema_;
};

}  // namespace

View::View(Tables bases) : Table(CombinedTraits(bases)), bases_(std::move(bases)) {}

std::vector<const FileTable*> View::sources() const {
  std::vector<const FileTable*> all;
  for (const TablePtr& each : bases_) std::ranges::copy(each->sources(), std::back_inserter(all));
  return all;
}

uint64_t View::RunRows() const {
  uint64_t longest = 1;
  for (const TablePtr& each : bases_) longest = std::max(longest, each->RunRows());
  return longest;
}

TablePtr View::WithColumns(std::optional<std::vector<std::string>> columns, Schema schema) const {
  const Opening choice({}, {.columns = std::move(columns), .schema = std::move(schema)});
  return std::make_shared<CastView>(shared_from_this(), choice.Choose(*this->schema()));
}

void View::SaveAs(ViewKind kind, std::span<const uint64_t> numbers, Recipe& recipe) const {
  for (const TablePtr& each : bases_) each->Save(recipe);
  recipe.bytes.AppendValue(kind);
  AppendVarint(bases_.size(), recipe.bytes);
  AppendVarint(numbers.size(), recipe.bytes);
  for (const uint64_t number : numbers) AppendVarint(number, recipe.bytes);
}

SavedView::SavedView(Tables& stack, ByteCursor& in) : rest(in) {
  const size_t count = in.VarintUpTo(stack.size(), "a view's number of bases");
  if (count == 0) ThrowUnfitParts();
  bases.assign(stack.end() - static_cast<ptrdiff_t>(count), stack.end());
  stack.resize(stack.size() - count);
  numbers.resize(in.Count("a view's length"));
  for (uint64_t& number : numbers) number = in.Varint("a view");
}

void SavedView::Expect(size_t count) const {
  if (bases.size() != 1 || numbers.size() != count) ThrowUnfitParts();
}

uint64_t FingerprintOfView(uint64_t of_base, ViewKind kind, std::span<const uint64_t> numbers) {
  return HashBytes(std::as_bytes(numbers), Mix(of_base + static_cast<uint64_t>(kind) + 1));
}

TablePtr RestoreCast(const SavedView& saved) {
  saved.Expect(0);
  return saved.bases[0]->WithColumns(std::nullopt, ReadSchema(saved.rest));
}

}  // namespace headrace
