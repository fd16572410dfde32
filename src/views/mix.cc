#include "views/mix.h"

#include "base/text.h"
#include "column/builder.h"
#include "column/interleave.h"
#include "column/positions.h"
#include "views/mix_map.h"

namespace headrace {
namespace {

class MixReader final : public TableReader {
 public:
  MixReader(const Tables& sources, const MixMap& map, uint64_t epoch)
      : sources_(sources),
        map_(map),
        epoch_(epoch),
        readers_(sources.size()),
        rows_(sources.size()) {
    for (const auto& source : sources) batches_.push_back(EmptyBatch(source->schema()));
  }

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    ForEachSource(rows, [&](size_t source, TableReader& reader) {
      for (const auto& column : batches_[source].columns) column->Clear();
      reader.Read(rows_[source], batches_[source].columns);
    });
    Interleave(batches_, picks_, columns);
  }

  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    std::vector<std::vector<uint64_t>> measured(sources_.size());
    ForEachSource(rows, [&](size_t source, TableReader& reader) {
      measured[source].resize(rows_[source].size());
      reader.Measure(rows_[source], measured[source].data());
    });
    for (const Pick& pick : picks_) *sizes++ = measured[pick.batch][pick.row];
  }

  Location Locate(uint64_t row) override {
    const MixMap::Place place = map_(row);
    return sources_[place.source]->NewReader(epoch_)->Locate(place.row);
  }

 private:
  // Sorts `rows` out among the sources, and visits each that has any.
  template <class Visit>
  void ForEachSource(std::span<const uint64_t> rows, Visit visit) {
    picks_.clear();
    for (std::vector<uint64_t>& own : rows_) own.clear();
    for (const uint64_t row : rows) {
      const MixMap::Place place = map_(row);
      picks_.push_back({place.source, rows_[place.source].size()});
      rows_[place.source].push_back(place.row);
    }
    for (size_t source = 0; source < sources_.size(); ++source) {
      if (rows_[source].empty()) continue;
      if (!readers_[source]) readers_[source] = sources_[source]->NewReader(epoch_);
      visit(source, *readers_[source]);
    }
  }

  const Tables& sources_;
  const MixMap& map_;
  uint64_t epoch_;
  std::vector<std::unique_ptr<TableReader>> readers_;
  std::vector<std::vector<uint64_t>> rows_;
  std::vector<Batch> batches_;
  std::vector<Pick> picks_;
};

// All the sources have the same types.
class MixView final : public View {
 public:
  // `numbers` are the rows taken from each source, and then the seed.
  MixView(Tables sources, std::vector<uint64_t> numbers)
      : View(std::move(sources)), numbers_(std::move(numbers)), map_(MakeMap()) {
    own_traits().has_sentences = false;  // their rows are no longer consecutive
    for (size_t i = 0; i < bases().size() && traits().omission.empty(); ++i) {
      if (numbers_[i] == 0 || numbers_[i] >= bases()[i]->rows()) continue;
      own_traits().omission = fmt::format(
          "this mix takes the same {} of the {} of data set {} in every epoch, so the others are "
          "never seen; raise its length, or make a mix with another seed for each epoch",
          numbers_[i], Counted(bases()[i]->rows(), "row"), i);
    }
  }

  [[nodiscard]] uint64_t rows() const override { return map_.size(); }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<MixReader>(bases(), map_, epoch);
  }

  [[nodiscard]] uint64_t fingerprint() const override {
    std::vector<uint64_t> all = numbers_;
    for (const TablePtr& source : bases()) all.push_back(source->fingerprint());
    return FingerprintOfView(0, ViewKind::kMix, all);
  }

  [[nodiscard]] TablePtr WithColumns(std::optional<std::vector<std::string>> columns,
                                     Schema schema) const override {
    Tables cast;
    for (const TablePtr& source : bases()) cast.push_back(source->WithColumns(columns, schema));
    return std::make_shared<MixView>(std::move(cast), numbers_);
  }

  void Save(Recipe& recipe) const override { SaveAs(ViewKind::kMix, numbers_, recipe); }

 private:
  [[nodiscard]] MixMap MakeMap() const {
    std::vector<MixMap::Source> shares;
    for (size_t i = 0; i < bases().size(); ++i) {
      shares.push_back({bases()[i]->rows(), numbers_[i]});
      if (shares[i].rows == 0 && shares[i].taken > 0) {
        throw UsageError(fmt::format("data set {} has no rows, so its weight must be 0", i));
      }
    }
    return {std::move(shares), numbers_.back()};
  }

  std::vector<uint64_t> numbers_;
  MixMap map_;
};

constexpr uint64_t kTooManyRows = uint64_t{1} << 62;

// Returns the first table's columns, in types that hold the rows of all.
Schema CommonSchema(const Tables& tables) {
  Schema common = *tables.front()->schema();
  for (size_t i = 1; i < tables.size(); ++i) {
    const Schema& own = *tables[i]->schema();
    const Positions positions(own);
    for (Field& field : common) {
      const std::optional<size_t> match = positions.Find(field.name);
      if (!match || own.size() != common.size()) {
        throw UsageError(
            fmt::format("data set {} has the columns {}, but the first has {}; open them with the "
                        "same columns=",
                        i, ListNames(own), ListNames(common)));
      }
      const std::optional<Feature> merged = MergeTypes(field.type, own[*match].type);
      if (!merged) {
        throw UsageError(fmt::format(
            "column {} is {} in data set {}, but {} before; open them with the same schema=",
            Quoted(field.name), DTypeName(own[*match].type.dtype), i, DTypeName(field.type.dtype)));
      }
      field.type = *merged;
    }
  }
  return common;
}

// Compares names and types. The columns' defaults may differ.
bool HaveSameTypes(const Schema& a, const Schema& b) {
  const auto kept = [](const Field& field) {
    return std::tie(field.name, field.type.dtype, field.type.shape, field.type.nullable);
  };
  return std::ranges::equal(a, b, {}, kept, kept);
}

// Casts the table to the common types, unless it has them already.
TablePtr Fitted(const TablePtr& table, Schema common) {
  const Schema& own = *table->schema();
  const Positions positions(own);
  for (Field& field : common)
    field.type.default_value = own[*positions.Find(field.name)].type.default_value;
  return own == common ? table : table->WithColumns(std::nullopt, std::move(common));
}

}  // namespace

TablePtr MixRows(const Tables& tables, std::span<const double> weights,
                 std::optional<uint64_t> length, uint64_t seed) {
  if (tables.empty() || weights.size() != tables.size()) {
    throw UsageError(
        fmt::format("a mix needs one or more data sets and a weight for each, got {} and {}",
                    Counted(tables.size(), "data set"), Counted(weights.size(), "weight")));
  }
  const Schema common = CommonSchema(tables);
  Tables sources;
  uint64_t rows = 0;
  for (const TablePtr& table : tables) {
    if (table->traits().device)
      throw UsageError("data sets on a GPU cannot be mixed; mix them first, then cache the mix");
    sources.push_back(Fitted(table, common));
    if (__builtin_add_overflow(rows, table->rows(), &rows)) rows = UINT64_MAX;
  }
  if (length.value_or(rows) >= kTooManyRows)
    throw UsageError("a mix must have fewer than 2^62 rows");
  std::vector<uint64_t> numbers = Apportion(weights, length.value_or(rows));
  numbers.push_back(seed);
  return std::make_shared<MixView>(std::move(sources), std::move(numbers));
}

TablePtr RestoreMix(const SavedView& saved) {
  const Tables& sources = saved.bases;
  if (saved.numbers.size() != sources.size() + 1) ThrowUnfitParts();
  uint64_t rows = 0;
  for (size_t i = 0; i < sources.size(); ++i) {
    rows += std::min(saved.numbers[i], kTooManyRows);
    if (rows >= kTooManyRows || !HaveSameTypes(*sources[i]->schema(), *sources[0]->schema()))
      throw DataError("the sources of a serialized mix do not fit together; have files changed?");
  }
  return std::make_shared<MixView>(sources, saved.numbers);
}

}  // namespace headrace
