#include "dataset/mix.h"

#include "base/text.h"
#include "column/builder.h"
#include "column/interleave.h"
#include "column/positions.h"
#include "dataset/derived_table.h"
#include "dataset/mix_map.h"
#include "dataset/opening.h"
#include "dataset/views.h"

namespace headrace {
namespace {

using Tables = std::vector<std::shared_ptr<const Table>>;

class MixReader final : public TableReader {
 public:
  MixReader(const Tables& sources, const MixMap& map)
      : sources_(sources), map_(map), readers_(sources.size()), rows_(sources.size()) {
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
      if (!readers_[source]) readers_[source] = sources_[source]->NewReader();
      visit(source, *readers_[source]);
    }
  }

  const Tables& sources_;
  const MixMap& map_;
  std::vector<std::unique_ptr<TableReader>> readers_;
  std::vector<std::vector<uint64_t>> rows_;
  std::vector<Batch> batches_;
  std::vector<Pick> picks_;
};

// Its base is the first source. All have the same types.
class MixTable final : public DerivedTable {
 public:
  // `numbers` are the rows taken from each source, and then the seed.
  MixTable(Tables sources, std::vector<uint64_t> numbers)
      : DerivedTable(sources.front()),
        sources_(std::move(sources)),
        numbers_(std::move(numbers)),
        map_(MakeMap()) {}

  [[nodiscard]] uint64_t rows() const override { return map_.size(); }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader() const override {
    return std::make_unique<MixReader>(sources_, map_);
  }

  [[nodiscard]] DatasetInfo Describe() const override {
    DatasetInfo info{"mix", "", 0, 0, rows()};
    for (const auto& source : sources_) {
      const DatasetInfo own = source->Describe();
      info.files += own.files;
      info.bytes += own.bytes;
    }
    return info;
  }
  [[nodiscard]] std::vector<Damage> damage() const override { return Joined(&Table::damage); }
  [[nodiscard]] std::vector<std::string> warnings() const override {
    return Joined(&Table::warnings);
  }
  [[nodiscard]] std::vector<std::filesystem::path> InputFiles() const override {
    return Joined(&Table::InputFiles);
  }

  [[nodiscard]] uint64_t fingerprint() const override {
    std::vector<uint64_t> all = numbers_;
    for (const auto& source : sources_) all.push_back(source->fingerprint());
    return FingerprintOfView(0, ViewKind::kMix, all);
  }

  [[nodiscard]] Traits traits() const override {
    Traits all;
    for (size_t i = 0; i < sources_.size() && all.omission.empty(); ++i) {
      const uint64_t taken = numbers_[i];
      if (taken == 0) continue;
      all.omission = sources_[i]->traits().omission;
      if (taken >= sources_[i]->rows()) continue;
      all.omission = fmt::format(
          "this mix takes the same {} of the {} of data set {} in every epoch, so the others are "
          "never seen; raise its length, or make a mix with another seed for each epoch",
          taken, Counted(sources_[i]->rows(), "row"), i);
    }
    return all;
  }

  [[nodiscard]] uint64_t RunRows() const override {
    uint64_t longest = 1;
    for (const auto& source : sources_) longest = std::max(longest, source->RunRows());
    return longest;
  }

  [[nodiscard]] std::shared_ptr<const Table> WithColumns(
      std::optional<std::vector<std::string>> columns, Schema schema) const override {
    Tables cast;
    for (const auto& source : sources_) cast.push_back(source->WithColumns(columns, schema));
    return std::make_shared<MixTable>(std::move(cast), numbers_);
  }

  void SaveViews(Buffer& out) const override {
    base()->SaveViews(out);
    SaveView(ViewKind::kMix, numbers_, out);
    for (const auto& source : std::span(sources_).subspan(1))
      AppendText(Dataset(source).Serialize(), out);
  }

 private:
  [[nodiscard]] MixMap MakeMap() const {
    std::vector<MixMap::Source> sources;
    for (size_t i = 0; i < sources_.size(); ++i) {
      sources.push_back({sources_[i]->rows(), numbers_[i]});
      if (sources[i].rows == 0 && sources[i].taken > 0) {
        throw UsageError(fmt::format("data set {} has no rows, so its weight must be 0", i));
      }
    }
    return {std::move(sources), numbers_.back()};
  }

  template <class T>
  [[nodiscard]] std::vector<T> Joined(std::vector<T> (Table::*list)() const) const {
    std::vector<T> all;
    for (const auto& source : sources_)
      std::ranges::move(std::invoke(list, *source), std::back_inserter(all));
    return all;
  }

  Tables sources_;
  std::vector<uint64_t> numbers_;
  MixMap map_;
};

constexpr uint64_t kTooManyRows = uint64_t{1} << 62;

// The first's columns, in types that hold the rows of all.
Schema CommonSchema(const std::vector<Dataset>& datasets) {
  Schema common = datasets.front().schema();
  for (size_t i = 1; i < datasets.size(); ++i) {
    const Schema& own = datasets[i].schema();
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

// Defaults may differ.
bool HaveSameTypes(const Schema& a, const Schema& b) {
  const auto kept = [](const Field& field) {
    return std::tie(field.name, field.type.dtype, field.type.shape, field.type.nullable);
  };
  return std::ranges::equal(a, b, {}, kept, kept);
}

// Where its types are those already, a data set is left as it is.
std::shared_ptr<const Table> Fitted(const Dataset& dataset, Schema common) {
  const Schema& own = dataset.schema();
  const Positions positions(own);
  for (Field& field : common)
    field.type.default_value = own[*positions.Find(field.name)].type.default_value;
  return own == common ? dataset.table()
                       : dataset.table()->WithColumns(std::nullopt, std::move(common));
}

}  // namespace

Dataset Dataset::Mix(const std::vector<Dataset>& datasets, std::span<const double> weights,
                     std::optional<uint64_t> length, uint64_t seed) {
  if (datasets.empty() || weights.size() != datasets.size()) {
    throw UsageError(
        fmt::format("a mix needs one or more data sets and a weight for each, got {} and {}",
                    Counted(datasets.size(), "data set"), Counted(weights.size(), "weight")));
  }
  const Schema common = CommonSchema(datasets);
  Tables sources;
  uint64_t rows = 0;
  for (const Dataset& dataset : datasets) {
    if (dataset.table()->device())
      throw UsageError("data sets on a GPU cannot be mixed; mix them first, then cache the mix");
    sources.push_back(Fitted(dataset, common));
    if (__builtin_add_overflow(rows, dataset.size(), &rows)) rows = UINT64_MAX;
  }
  if (length.value_or(rows) >= kTooManyRows)
    throw UsageError("a mix must have fewer than 2^62 rows");
  std::vector<uint64_t> numbers = Apportion(weights, length.value_or(rows));
  numbers.push_back(seed);
  return Dataset(std::make_shared<MixTable>(std::move(sources), std::move(numbers)));
}

std::shared_ptr<const Table> ReadMix(std::shared_ptr<const Table> first,
                                     std::span<const uint64_t> numbers, ByteCursor& in) {
  Tables sources = {std::move(first)};
  while (sources.size() + 1 < numbers.size())
    sources.push_back(Dataset::Deserialize(in.Text("a data set")).table());
  uint64_t rows = 0;
  for (size_t i = 0; i < sources.size(); ++i) {
    rows += std::min(numbers[i], kTooManyRows);
    if (rows >= kTooManyRows || !HaveSameTypes(*sources[i]->schema(), *sources[0]->schema()))
      throw DataError("the sources of a serialized mix do not fit together; have files changed?");
  }
  return std::make_shared<MixTable>(std::move(sources),
                                    std::vector(numbers.begin(), numbers.end()));
}

}  // namespace headrace
