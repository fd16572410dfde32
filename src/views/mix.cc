#include "views/mix.h"

#include "base/text.h"
#include "views/mix_map.h"
#include "views/several_sources.h"

namespace headrace {
namespace {

class MixView final : public SourcesView {
 public:
  // `numbers` are the rows taken from each source, and then the seed.
  MixView(Tables sources, std::vector<uint64_t> numbers, MixOptions options)
      : SourcesView(std::move(sources)),
        numbers_(std::move(numbers)),
        options_(std::move(options)),
        map_(MakeMap()),
        schema_(base()->schema()) {
    own_traits().has_sentences = false;  // their rows are no longer consecutive
    if (options_.advance) {
      RefusePartsOfMovingSources();
      own_traits().changes_with_epoch = own_traits().moves_with_epoch = true;
      WarnIfSlowOutOfOrder("a mix that advances");
    } else {
      NoteOmission();
    }
    if (options_.source_column.empty()) return;
    Schema schema = *schema_;
    schema.push_back({options_.source_column, {DType::kInt64}});
    CheckNewSchema(schema, "source_column");
    schema_ = std::make_shared<const Schema>(std::move(schema));
  }

  [[nodiscard]] uint64_t rows() const override { return map_.size(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] SourceRow Find(uint64_t row, uint64_t epoch) const override {
    return map_(row, epoch);
  }

  [[nodiscard]] uint64_t fingerprint() const override {
    std::vector<uint64_t> all = numbers_;
    for (const TablePtr& source : bases()) {
      all.push_back(source->fingerprint());
      if (options_.advance) all.push_back(source->rows());
    }
    return FingerprintOfView(options_.advance ? 1 << 8 : 0, ViewKind::kMix, all);
  }

  [[nodiscard]] TablePtr WithColumns(std::optional<std::vector<std::string>> columns,
                                     Schema schema) const override {
    if (!options_.source_column.empty())
      return SourcesView::WithColumns(std::move(columns), std::move(schema));
    return std::make_shared<MixView>(EachWithColumns(bases(), columns, schema), numbers_, options_);
  }

  void Save(Recipe& recipe) const override {
    SaveAs(ViewKind::kMix, numbers_, recipe);
    recipe.bytes.AppendValue(options_.advance);
    AppendText(options_.source_column, recipe.bytes);
  }

 private:
  [[nodiscard]] TablePtr Narrowed(const Schema& kept) const override {
    Schema read = kept;
    MixOptions options = options_;
    const auto is_source = [&](const Field& field) { return field.name == options_.source_column; };
    if (std::erase_if(read, is_source) == 0) options.source_column.clear();
    if (read.empty()) read.push_back(schema_->front());  // a table needs a column
    return std::make_shared<MixView>(EachWithColumns(bases(), std::nullopt, read), numbers_,
                                     std::move(options));
  }

  [[nodiscard]] MixMap MakeMap() const {
    std::vector<MixMap::Source> shares;
    for (size_t i = 0; i < bases().size(); ++i) {
      shares.push_back({bases()[i]->rows(), numbers_[i]});
      if (shares[i].rows == 0 && shares[i].taken > 0) {
        throw UsageError(fmt::format("data set {} has no rows, so its weight must be 0", i));
      }
    }
    return {std::move(shares), numbers_.back(), options_.advance};
  }

  // What one epoch leaves of such a source is gone in the next, so some rows might never come.
  void RefusePartsOfMovingSources() const {
    for (size_t i = 0; i < bases().size(); ++i) {
      if (!bases()[i]->traits().moves_with_epoch || !LeavesRowsOf(i)) continue;
      throw UsageError(fmt::format(
          "data set {0} draws other rows in each epoch, but this mix would take only {1} of its "
          "{2}; make it with length={1}, or mix its own sources here",
          i, numbers_[i], bases()[i]->rows()));
    }
  }

  [[nodiscard]] bool LeavesRowsOf(size_t source) const {
    return numbers_[source] > 0 && numbers_[source] < bases()[source]->rows();
  }

  void NoteOmission() {
    for (size_t i = 0; i < bases().size() && traits().omission.empty(); ++i) {
      if (!LeavesRowsOf(i)) continue;
      own_traits().omission = fmt::format(
          "this mix takes the same {} of the {} of data set {} in every epoch, so the others are "
          "never seen; give mix advance=True, or raise its length",
          numbers_[i], Counted(bases()[i]->rows(), "row"), i);
    }
  }

  std::vector<uint64_t> numbers_;
  MixOptions options_;
  MixMap map_;
  std::shared_ptr<const Schema> schema_;
};

}  // namespace

TablePtr MixRows(const Tables& tables, std::span<const double> weights,
                 std::optional<uint64_t> length, uint64_t seed, const MixOptions& options) {
  if (tables.empty() || weights.size() != tables.size()) {
    throw UsageError(
        fmt::format("a mix needs one or more data sets and a weight for each, got {} and {}",
                    Counted(tables.size(), "data set"), Counted(weights.size(), "weight")));
  }
  Tables sources = FitTogether(tables, "mix");
  uint64_t rows = 0;
  for (const TablePtr& table : tables) {
    if (__builtin_add_overflow(rows, table->rows(), &rows)) rows = UINT64_MAX;
  }
  if (length.value_or(rows) >= kTooManyRows)
    throw UsageError("a mix must have fewer than 2^62 rows");
  std::vector<uint64_t> numbers = Apportion(weights, length.value_or(rows));
  numbers.push_back(seed);
  return std::make_shared<MixView>(std::move(sources), std::move(numbers), options);
}

TablePtr RestoreMix(const SavedView& saved) {
  const Tables& sources = saved.bases;
  if (saved.numbers.size() != sources.size() + 1) ThrowUnfitParts();
  CheckStillFit(sources);
  uint64_t rows = 0;
  for (size_t i = 0; i < sources.size(); ++i) {
    rows += std::min(saved.numbers[i], kTooManyRows);
    if (rows >= kTooManyRows) ThrowUnfitParts();
  }
  MixOptions options{.advance = saved.rest.VarintUpTo(1, "a flag") == 1};
  options.source_column = saved.rest.Text("a name");
  return std::make_shared<MixView>(sources, saved.numbers, std::move(options));
}

}  // namespace headrace
