#include "views/several_sources.h"

#include <algorithm>

#include "base/text.h"
#include "column/builder.h"
#include "column/interleave.h"
#include "column/positions.h"

namespace headrace {
namespace {

// Reads each source's rows together, and then puts them in their order.
class SourcesReader final : public TableReader, ListReader {
 public:
  SourcesReader(const SourcesView& view, const Tables& sources, uint64_t epoch)
      : view_(view),
        sources_(sources),
        epoch_(epoch),
        width_(sources.front()->schema()->size()),
        readers_(sources.size()),
        rows_(sources.size()),
        batches_(sources.size()) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    SortOut(rows);
    if (used_.size() == 1) {
      ReaderOf(used_[0]).Read(rows_[used_[0]], columns.first(width_));
    } else {
      for (const size_t source : used_) {
        for (const auto& column : BatchOf(source).columns) column->Clear();
        ReaderOf(source).Read(rows_[source], batches_[source].columns);
      }
      Interleave(batches_, picks_, columns.first(width_));
    }
    if (columns.size() == width_) return;
    Column& numbers = *columns.back();
    numbers.rows += rows.size();
    for (const Pick& pick : picks_) numbers.values.AppendValue<uint64_t>(pick.batch);
  }

  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    AskEachSource(rows, sizes, [](TableReader& reader, auto own, uint64_t* answers) {
      reader.Measure(own, answers);
      return true;
    });
  }

  Location Locate(uint64_t row) override {
    const SourceRow place = view_.Find(row, epoch_);
    return ReaderOf(place.source).Locate(place.row);
  }

  ListReader* lists() override { return view_.AllReadLists() ? this : nullptr; }

  bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
    return field < width_ && AskEachSource(
                                 rows, lengths,
                                 [&](TableReader& reader, auto own, uint64_t* answers) {
                                   return reader.lists()->MeasureLists(field, own, answers);
                                 });
  }

  bool ReadListParts(size_t field, std::span<const RowPart> parts, Column& out) override {
    if (field == width_) return false;
    std::vector<uint64_t> rows(parts.size());
    std::ranges::transform(parts, rows.begin(), &RowPart::row);
    SortOut(rows);
    std::vector<std::vector<RowPart>> own(sources_.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      const auto [source, place] = picks_[i];
      own[source].push_back({rows_[source][place], parts[i].items});
    }
    for (const size_t source : used_) {
      Column& items = *BatchOf(source).columns[field];
      items.Clear();
      if (!ReaderOf(source).lists()->ReadListParts(field, own[source], items)) return false;
    }
    std::vector<uint64_t> taken(sources_.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      const size_t source = picks_[i].batch;
      const uint64_t first = std::exchange(taken[source], taken[source] + parts[i].items.size());
      AppendItems(*batches_[source].columns[field], 1, {first, taken[source]}, out);
    }
    return true;
  }

 private:
  // Sets `rows_`, `used_` and `picks_`.
  void SortOut(std::span<const uint64_t> rows) {
    for (const size_t source : used_) rows_[source].clear();
    used_.clear();
    picks_.clear();
    for (const uint64_t row : rows) {
      const SourceRow place = view_.Find(row, epoch_);
      std::vector<uint64_t>& own = rows_[place.source];
      if (own.empty()) used_.push_back(place.source);
      picks_.push_back({place.source, own.size()});
      own.push_back(place.row);
    }
  }

  // Writes a number for each row, which `ask(reader, rows, answers)` gets from the row's source.
  // Returns false if `ask` does.
  template <class Ask>
  bool AskEachSource(std::span<const uint64_t> rows, uint64_t* numbers, Ask ask) {
    SortOut(rows);
    std::vector<std::vector<uint64_t>> answers(sources_.size());
    for (const size_t source : used_) {
      answers[source].resize(rows_[source].size());
      if (!ask(ReaderOf(source), std::span(rows_[source]), answers[source].data())) return false;
    }
    for (const Pick& pick : picks_) *numbers++ = answers[pick.batch][pick.row];
    return true;
  }

  TableReader& ReaderOf(size_t source) {
    if (!readers_[source]) readers_[source] = sources_[source]->NewReader(epoch_);
    return *readers_[source];
  }

  Batch& BatchOf(size_t source) {
    if (!batches_[source].schema) batches_[source] = EmptyBatch(sources_[source]->schema());
    return batches_[source];
  }

  const SourcesView& view_;
  const Tables& sources_;
  uint64_t epoch_;
  size_t width_;  // the number of the sources' columns
  // These three have an entry for each source.
  std::vector<std::unique_ptr<TableReader>> readers_;
  std::vector<std::vector<uint64_t>> rows_;
  std::vector<Batch> batches_;
  std::vector<size_t> used_;  // the sources that have any rows in `rows_`
  std::vector<Pick> picks_;
};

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
                        "same columns= and as_json=, or use select_columns and rename",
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

// Casts the table to the common types, unless it has them already.
TablePtr Fitted(const TablePtr& table, Schema common) {
  const Schema& own = *table->schema();
  const Positions positions(own);
  for (Field& field : common)
    field.type.default_value = own[*positions.Find(field.name)].type.default_value;
  return own == common ? table : table->WithColumns(std::nullopt, std::move(common));
}

}  // namespace

Tables FitTogether(const Tables& tables, std::string_view view) {
  const Schema common = CommonSchema(tables);
  Tables sources;
  for (const TablePtr& table : tables) {
    RequireOnHost(*table, view);
    sources.push_back(Fitted(table, common));
  }
  return sources;
}

void CheckStillFit(const Tables& sources) {
  const auto is_same = [](const Field& a, const Field& b) {
    return a.name == b.name && SameLayout(a.type, b.type);
  };
  for (const TablePtr& source : sources) {
    if (!std::ranges::equal(*source->schema(), *sources[0]->schema(), is_same)) {
      throw DataError(
          "the sources of a serialized data set do not fit together; have files changed?");
    }
  }
}

Tables EachWithColumns(const Tables& sources,
                       const std::optional<std::vector<std::string>>& columns,
                       const Schema& schema) {
  Tables cast;
  for (const TablePtr& source : sources) cast.push_back(source->WithColumns(columns, schema));
  return cast;
}

std::unique_ptr<TableReader> SourcesView::NewReader(uint64_t epoch) const {
  return std::make_unique<SourcesReader>(*this, bases(), epoch);
}

bool SourcesView::AllReadLists() const {
  return all_read_lists_.Get([&] {
    return std::ranges::all_of(bases(),
                               [](const TablePtr& source) { return ReadsListsInPlace(*source); });
  });
}

}  // namespace headrace
