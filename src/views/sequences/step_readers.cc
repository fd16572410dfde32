#include "views/sequences/step_readers.h"

#include <array>
#include <map>

#include "column/builder.h"
#include "column/interleave.h"
#include "views/column_views.h"
#include "views/sequences/lists.h"

namespace headrace {
namespace {

using ColumnSpan = std::span<const std::shared_ptr<Column>>;

struct StepPlace {
  StepPlace(const Episodes& episodes, uint64_t row)
      : episode(episodes.steps.Find(row)), steps(episodes.steps[episode]), step(row) {}

  // Returns `offset`, or the nearest one that stays within the episode.
  [[nodiscard]] int64_t Clamp(int64_t offset) const {
    return std::clamp(offset, -static_cast<int64_t>(step - steps.begin),
                      static_cast<int64_t>(steps.end - 1 - step));
  }

  uint64_t episode;
  Range steps;  // the episode's, counted across all episodes, as `step` is
  uint64_t step;
};

std::span<const int64_t> OffsetsOf(const StepColumn& column) {
  static constexpr std::array<int64_t, 1> kOwnStep = {0};
  if (column.offsets.empty()) return kOwnStep;
  return column.offsets;
}

// Starts a row of `out`, whose steps the caller goes on to append.
void BeginStepRow(const StepColumn& column, Column& out) {
  ColumnBuilder builder(out);
  builder.BeginRow();
  if (!column.offsets.empty()) builder.AppendList(0, column.offsets.size());
}

// Appends the rows of the column's mask, if it has one. `is_present(i, k)` says whether row `i` has
// a value for its offset number `k`.
template <class IsPresent>
void AppendMask(const StepColumn& column, std::span<const StepPlace> places, ColumnSpan out,
                IsPresent is_present) {
  if (column.offsets.empty()) return;
  Column& mask = *out[column.mask];
  mask.rows += places.size();
  for (size_t i = 0; i < places.size(); ++i) {
    for (size_t k = 0; k < column.offsets.size(); ++k) {
      const int64_t offset = column.offsets[k];
      mask.values.AppendValue(places[i].Clamp(offset) == offset && is_present(i, k));
    }
  }
}

std::vector<StepPlace> PlacesOf(const Episodes& episodes, std::span<const uint64_t> rows) {
  std::vector<StepPlace> places;
  places.reserve(rows.size());
  for (const uint64_t row : rows) places.emplace_back(episodes, row);
  return places;
}

// Some of a view's columns, which are read together.
struct StepGroup {
  void Add(size_t number, const StepColumn& column) {
    numbers.push_back(number);
    fields.push_back(column.field);
  }
  [[nodiscard]] std::vector<std::shared_ptr<Column>> Among(ColumnSpan all) const {
    std::vector<std::shared_ptr<Column>> own;
    for (const size_t number : numbers) own.push_back(all[number]);
    return own;
  }

  std::vector<size_t> numbers;  // in the view
  std::vector<size_t> fields;   // in the base
  TablePtr table;               // the base with only these columns
};

// Each row of the base is an episode.
class StepsInRows final : public StepSource {
 public:
  StepsInRows(const TablePtr& table, const Episodes& episodes, std::span<const StepColumn> columns)
      : episodes_(episodes), columns_(columns) {
    for (size_t i = 0; i < columns.size(); ++i) {
      (episodes.lists[columns[i].field].is_per_step ? per_step_ : repeated_).Add(i, columns[i]);
      most_offsets_ = std::max(most_offsets_, columns[i].offsets.size());
    }
    lists_.emplace(table, per_step_.fields);
    if (!repeated_.fields.empty()) repeated_.table = KeepColumns(*table, repeated_.fields);
  }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<Reader>(*this, epoch);
  }

 private:
  class Reader final : public TableReader {
   public:
    Reader(const StepsInRows& source, uint64_t epoch)
        : source_(source), episodes_(source.episodes_), lists_(*source.lists_, epoch) {
      if (!source.repeated_.table) return;
      repeated_ = source.repeated_.table->NewReader(epoch);
      once_ = EmptyBatch(source.repeated_.table->schema());
    }

    void Read(std::span<const uint64_t> rows, ColumnSpan out) override {
      const std::vector<StepPlace> places = PlacesOf(episodes_, rows);
      // A missing row of a fixed shape is zeros among the others' values, so a batch is read in
      // runs of steps whose episodes lack the same columns.
      for (auto rest = std::span(places); !rest.empty();) {
        size_t count = 1;
        while (count < rest.size() && LackTheSame(rest[0], rest[count])) ++count;
        ReadPerStep(rest.first(count), out);
        rest = rest.subspan(count);
      }
      if (repeated_) ReadRepeated(places, out);
    }

    // The steps of an episode are taken to be equally large.
    void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
      const std::vector<StepPlace> places = PlacesOf(episodes_, rows);
      std::vector<uint64_t> numbers(rows.size());
      std::ranges::transform(places, numbers.begin(), &StepPlace::episode);
      std::vector<uint64_t> whole(rows.size());
      lists_.table().Measure(numbers, whole.data());
      std::fill_n(sizes, rows.size(), 0);
      if (repeated_) repeated_->Measure(numbers, sizes);
      for (size_t i = 0; i < rows.size(); ++i)
        sizes[i] += CeilDiv(whole[i], places[i].steps.size()) * source_.most_offsets_;
    }

    Location Locate(uint64_t row) override {
      return lists_.table().Locate(episodes_.steps.Find(row));
    }

   private:
    [[nodiscard]] bool LackTheSame(const StepPlace& a, const StepPlace& b) const {
      return std::ranges::all_of(source_.per_step_.fields, [&](size_t field) {
        return episodes_.Lacks(field, a.episode) == episodes_.Lacks(field, b.episode);
      });
    }

    void ReadPerStep(std::span<const StepPlace> places, ColumnSpan out) {
      const std::vector<size_t>& numbers = source_.per_step_.numbers;
      parts_.resize(numbers.size());
      std::vector<ListColumns::Request> requests;
      for (size_t list = 0; list < numbers.size(); ++list) {
        const StepColumn& column = source_.columns_[numbers[list]];
        Column& own = *out[numbers[list]];
        const bool lacks = episodes_.Lacks(column.field, places[0].episode);
        AppendMask(column, places, out, [&](size_t /*i*/, size_t /*k*/) { return !lacks; });
        for (size_t i = 0; i < places.size(); ++i)
          lacks ? ColumnBuilder(own).AppendMissing() : BeginStepRow(column, own);
        if (lacks) continue;
        FindParts(places, OffsetsOf(column), parts_[list]);
        requests.push_back({list, parts_[list], &own});
      }
      lists_.Read(requests, [this](uint64_t episode) { return episodes_.steps[episode].size(); });
    }

    static void FindParts(std::span<const StepPlace> places, std::span<const int64_t> offsets,
                          std::vector<RowPart>& parts) {
      parts.clear();
      for (const StepPlace& place : places) {
        for (const int64_t offset : offsets) {
          const uint64_t item = place.step - place.steps.begin + place.Clamp(offset);
          if (parts.empty() || parts.back().row != place.episode || parts.back().items.end != item)
            parts.push_back({place.episode, {item, item}});
          ++parts.back().items.end;
        }
      }
    }

    // Consecutive steps of one episode share one reading of it.
    void ReadRepeated(std::span<const StepPlace> places, ColumnSpan out) {
      std::vector<uint64_t> numbers;
      std::vector<Pick> picks;
      for (const StepPlace& place : places) {
        if (numbers.empty() || numbers.back() != place.episode) numbers.push_back(place.episode);
        picks.push_back({0, numbers.size() - 1});
      }
      for (const auto& column : once_.columns) column->Clear();
      repeated_->Read(numbers, once_.columns);
      Interleave({&once_, 1}, picks, source_.repeated_.Among(out));
    }

    const StepsInRows& source_;
    const Episodes& episodes_;
    ListColumns::Reader lists_;
    std::vector<std::vector<RowPart>> parts_;
    std::unique_ptr<TableReader> repeated_;
    Batch once_;
  };

  const Episodes& episodes_;
  std::span<const StepColumn> columns_;
  StepGroup per_step_;
  StepGroup repeated_;
  std::optional<ListColumns> lists_;
  size_t most_offsets_ = 1;
};

// Each row of the base is a step. Columns with the same offsets are read together.
class StepsInRuns final : public StepSource {
 public:
  StepsInRuns(const TablePtr& table, const Episodes& episodes, std::span<const StepColumn> columns)
      : episodes_(episodes), columns_(columns) {
    std::map<std::vector<int64_t>, StepGroup> by_offsets;
    for (size_t i = 0; i < columns.size(); ++i) by_offsets[columns[i].offsets].Add(i, columns[i]);
    for (auto& [offsets, group] : by_offsets) {
      group.table = KeepColumns(*table, group.fields);
      groups_.push_back(std::move(group));
    }
  }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<Reader>(*this, epoch);
  }

 private:
  class Reader final : public TableReader {
   public:
    Reader(const StepsInRuns& source, uint64_t epoch) : source_(source) {
      for (const StepGroup& group : source.groups_) {
        readers_.push_back(group.table->NewReader(epoch));
        batches_.push_back(EmptyBatch(group.table->schema()));
      }
    }

    void Read(std::span<const uint64_t> rows, ColumnSpan out) override {
      const std::vector<StepPlace> places = PlacesOf(source_.episodes_, rows);
      for (size_t g = 0; g < readers_.size(); ++g) {
        const StepGroup& group = source_.groups_[g];
        if (FirstOf(group).offsets.empty()) {
          readers_[g]->Read(rows, group.Among(out));
          continue;
        }
        for (const auto& column : batches_[g].columns) column->Clear();
        readers_[g]->Read(NeighboursOf(places, group), batches_[g].columns);
        for (size_t i = 0; i < group.numbers.size(); ++i)
          AppendStacked(*batches_[g].columns[i], group.numbers[i], places, out);
      }
    }

    void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
      const std::vector<StepPlace> places = PlacesOf(source_.episodes_, rows);
      std::fill_n(sizes, rows.size(), 0);
      for (size_t g = 0; g < readers_.size(); ++g) {
        const std::vector<uint64_t> neighbours = NeighboursOf(places, source_.groups_[g]);
        std::vector<uint64_t> each(neighbours.size());
        readers_[g]->Measure(neighbours, each.data());
        for (size_t i = 0; i < each.size(); ++i) sizes[i / (each.size() / rows.size())] += each[i];
      }
    }

    Location Locate(uint64_t row) override { return readers_[0]->Locate(row); }

   private:
    [[nodiscard]] const StepColumn& FirstOf(const StepGroup& group) const {
      return source_.columns_[group.numbers[0]];
    }

    [[nodiscard]] std::vector<uint64_t> NeighboursOf(std::span<const StepPlace> places,
                                                     const StepGroup& group) const {
      std::vector<uint64_t> rows;
      for (const StepPlace& place : places) {
        for (const int64_t offset : OffsetsOf(FirstOf(group)))
          rows.push_back(place.step + place.Clamp(offset));
      }
      return rows;
    }

    // Appends the rows of `read` to the view's column `number`, several to a row.
    void AppendStacked(const Column& read, size_t number, std::span<const StepPlace> places,
                       ColumnSpan out) const {
      const StepColumn& column = source_.columns_[number];
      for (size_t i = 0; i < places.size(); ++i) BeginStepRow(column, *out[number]);
      AppendItems(read, 0, {0, read.rows}, *out[number]);
      AppendMask(column, places, out,
                 [&](size_t i, size_t k) { return read.IsValid(i * column.offsets.size() + k); });
    }

    const StepsInRuns& source_;
    // These two have an entry for each group.
    std::vector<std::unique_ptr<TableReader>> readers_;
    std::vector<Batch> batches_;
  };

  const Episodes& episodes_;
  std::span<const StepColumn> columns_;
  std::vector<StepGroup> groups_;
};

}  // namespace

std::unique_ptr<StepSource> StepsOfRows(const TablePtr& table, const Episodes& episodes,
                                        std::span<const StepColumn> columns) {
  return std::make_unique<StepsInRows>(table, episodes, columns);
}

std::unique_ptr<StepSource> StepsOfRuns(const TablePtr& table, const Episodes& episodes,
                                        std::span<const StepColumn> columns) {
  return std::make_unique<StepsInRuns>(table, episodes, columns);
}

}  // namespace headrace
