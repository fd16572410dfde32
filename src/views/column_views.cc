#include "views/column_views.h"

#include "base/text.h"
#include "column/positions.h"

namespace headrace {
namespace {

class RenamedView final : public View {
 public:
  // `schema` is the base's but for the names.
  RenamedView(TablePtr from, Schema schema)
      : View(std::move(from)), schema_(std::make_shared<const Schema>(std::move(schema))) {
    CheckNewSchema(*schema_, "rename");
  }

  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return base()->NewReader(epoch);
  }
  [[nodiscard]] uint64_t fingerprint() const override { return base()->fingerprint(); }

  // The base's own pieces may need no index.
  [[nodiscard]] Tables Split(uint64_t count) const override {
    Tables pieces = base()->Split(count);
    for (TablePtr& piece : pieces) piece = std::make_shared<RenamedView>(piece, *schema_);
    return pieces;
  }

  void Save(Recipe& recipe) const override {
    SaveAs(ViewKind::kRenamed, {}, recipe);
    for (const Field& field : *schema_) AppendText(field.name, recipe.bytes);
  }

 private:
  [[nodiscard]] TablePtr Narrowed(const Schema& kept) const override {
    const Positions positions(*schema_);
    std::vector<size_t> fields;
    for (const Field& field : kept) fields.push_back(*positions.Find(field.name));
    return std::make_shared<RenamedView>(KeepColumns(*base(), fields), kept);
  }

  std::shared_ptr<const Schema> schema_;
};

class JoinedReader final : public TableReader, ListReader {
 public:
  JoinedReader(const Table& left, const Table& right, uint64_t epoch)
      : left_(left.NewReader(epoch)),
        right_(right.NewReader(epoch)),
        width_(left.schema()->size()) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    left_->Read(rows, columns.first(width_));
    right_->Read(rows, columns.subspan(width_));
  }

  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    std::vector<uint64_t> more(rows.size());
    left_->Measure(rows, sizes);
    right_->Measure(rows, more.data());
    for (const uint64_t size : more) *sizes++ += size;
  }

  Location Locate(uint64_t row) override { return left_->Locate(row); }

  ListReader* lists() override {
    return left_->lists() != nullptr && right_->lists() != nullptr ? this : nullptr;
  }
  bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
    return field < width_ ? left_->lists()->MeasureLists(field, rows, lengths)
                          : right_->lists()->MeasureLists(field - width_, rows, lengths);
  }
  bool ReadListParts(size_t field, std::span<const RowPart> parts, Column& out) override {
    return field < width_ ? left_->lists()->ReadListParts(field, parts, out)
                          : right_->lists()->ReadListParts(field - width_, parts, out);
  }

 private:
  std::unique_ptr<TableReader> left_;
  std::unique_ptr<TableReader> right_;
  size_t width_;  // the number of columns on the left
};

class JoinedView final : public View {
 public:
  JoinedView(TablePtr left, TablePtr right) : View(Tables{std::move(left), std::move(right)}) {
    Schema schema = *base()->schema();
    schema.insert(schema.end(), added().schema()->begin(), added().schema()->end());
    CheckNewSchema(schema, "with_columns");
    schema_ = std::make_shared<const Schema>(std::move(schema));
    // Only one side has the labels.
    const auto& classes = base()->traits().classes;
    if (!classes || !added().traits().classes)
      own_traits().classes = classes ? classes : added().traits().classes;
  }

  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<JoinedReader>(*base(), added(), epoch);
  }
  // The rows and their order are the left side's, as they are whichever columns are read.
  [[nodiscard]] uint64_t fingerprint() const override { return base()->fingerprint(); }
  void Save(Recipe& recipe) const override { SaveAs(ViewKind::kJoined, {}, recipe); }

 private:
  [[nodiscard]] const Table& added() const { return *bases().back(); }

  [[nodiscard]] TablePtr Narrowed(const Schema& kept) const override {
    const Positions positions(*base()->schema());
    Schema left;
    Schema right;
    for (const Field& field : kept) (positions.Find(field.name) ? left : right).push_back(field);
    if (right.empty()) return base()->WithColumns(std::nullopt, kept);
    if (left.empty()) return added().WithColumns(std::nullopt, kept);
    return std::make_shared<JoinedView>(base()->WithColumns(std::nullopt, left),
                                        added().WithColumns(std::nullopt, right));
  }

  std::shared_ptr<const Schema> schema_;
};

}  // namespace

TablePtr RenameColumns(TablePtr base, const std::map<std::string, std::string>& names) {
  Schema schema = *base->schema();
  for (const auto& [old_name, new_name] : names)
    schema[FindField(*base->schema(), old_name)].name = new_name;
  return std::make_shared<RenamedView>(std::move(base), std::move(schema));
}

TablePtr JoinColumns(TablePtr base, TablePtr added) {
  // Two sides that draw the same rows in each epoch stay aligned.
  const bool move_together = base->traits().moves_with_epoch && added->traits().moves_with_epoch &&
                             base->fingerprint() == added->fingerprint();
  for (const Table* side : {base.get(), added.get()}) {
    RequireOnHost(*side, "with_columns");
    if (!move_together) RequireFixedRows(*side, "with_columns");
  }
  if (added->rows() != base->rows()) {
    throw UsageError(fmt::format("the data set has {}, but the new columns ({}) have {}",
                                 Counted(base->rows(), "row"), ListNames(*added->schema()),
                                 added->rows()));
  }
  return std::make_shared<JoinedView>(std::move(base), std::move(added));
}

TablePtr KeepColumns(const Table& table, std::span<const size_t> fields) {
  Schema kept;
  for (const size_t field : fields) kept.push_back((*table.schema())[field]);
  if (kept == *table.schema()) return table.shared_from_this();
  return table.WithColumns(std::nullopt, std::move(kept));
}

TablePtr RestoreRenamed(const SavedView& saved) {
  saved.Expect(0);
  Schema schema = *saved.bases[0]->schema();
  for (Field& field : schema) field.name = saved.rest.Text("a name");
  return std::make_shared<RenamedView>(saved.bases[0], std::move(schema));
}

TablePtr RestoreJoined(const SavedView& saved) {
  if (saved.bases.size() != 2 || !saved.numbers.empty()) ThrowUnfitParts();
  return JoinColumns(saved.bases[0], saved.bases[1]);
}

}  // namespace headrace
