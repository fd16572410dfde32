#include "formats/arrow/table.h"

#include <algorithm>

#include "arrow/import.h"
#include "column/by_column.h"
#include "column/positions.h"
#include "formats/file_splits.h"
#include "formats/spool/arrow_spool.h"
#include "table/batches.h"

namespace headrace {
namespace {

using arrow::ColumnPlan;

// Returns whether each row is one run of numbers in the file.
bool IsListOfNumbers(const ColumnPlan& plan) {
  using Kind = arrow::Hop::Kind;
  const auto list =
      std::ranges::find_if(plan.hops, [](auto& hop) { return hop.kind != Kind::kStruct; });
  return plan.hops.end() - list == 2 &&
         (list->kind == Kind::kList || list->kind == Kind::kFixedList) &&
         list[1].kind == Kind::kNumbers;
}

class MappedArrowTable final : public FileTable {
 public:
  MappedArrowTable(Opening given, ColumnChoice choice, MappedArrowFiles files)
      : FileTable(std::move(given)), choice_(std::move(choice)), files_(std::move(files)) {
    for (size_t file = 0; file < files_.size(); ++file) {
      const uint64_t before = rows_.total();
      for (const auto& batch : *files_[file]) {
        rows_.Add(static_cast<uint64_t>(batch->array.length));
        batches_.push_back({batch.get(), file});
      }
      file_rows_.Add(rows_.total() - before);
    }
    Findings all;
    RereadAsNeeded(choice_, [&] { all = Plan(); });
    std::vector<std::string> warnings;
    own_traits().classes = all.Conclude(choice_, warnings);
    for (std::string& warning : warnings) Warn(std::move(warning));
    schema_ = std::make_shared<const Schema>(opening().Choose(SchemaOf(all.Columns(choice_))));
    for (std::vector<ColumnPlan>& plans : plans_) plans = InSchemaOrder(plans);
  }

  [[nodiscard]] uint64_t rows() const override { return rows_.total(); }
  [[nodiscard]] Partition RowsByFile() const override { return file_rows_; }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] uint64_t fingerprint() const override { return SampledFingerprint(); }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t /*epoch*/) const override {
    return std::make_unique<Reader>(*this);
  }

  [[nodiscard]] DatasetInfo Describe() const override { return DescribeAs(SummarizeRows(*this)); }

  [[nodiscard]] Tables Split(uint64_t count) const override {
    return SplitAtFiles(*this, count, [&](Opening part, Range files, uint64_t /*rows*/) {
      const auto own = std::span(files_).subspan(files.begin, files.size());
      return Over(std::move(part), {own.begin(), own.end()});
    });
  }

 private:
  struct BatchPlace {
    const LentBatch* batch;
    size_t file;
  };

  class Reader final : public TableReader, ListReader {
   public:
    explicit Reader(const MappedArrowTable& table) : table_(table) {}

    void Read(std::span<const uint64_t> rows,
              std::span<const std::shared_ptr<Column>> columns) override {
      runs_.clear();
      for (const uint64_t row : rows) {
        const Run run = Find(row);
        if (runs_.empty() || runs_.back().batch != run.batch ||
            runs_.back().rows.end != run.rows.begin) {
          runs_.push_back(run);
        } else {
          ++runs_.back().rows.end;
        }
      }
      for (size_t field = 0; field < columns.size(); ++field) {
        for (const Run& run : runs_) Append(run, field, columns.subspan(field, 1));
      }
    }

    // Only a batch's size is known without reading its rows.
    void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
      for (const uint64_t row : rows) {
        const size_t batch = table_.rows_.Find(row);
        *sizes++ = table_.batches_[batch].batch->size / table_.rows_[batch].size();
      }
    }

    Location Locate(uint64_t row) override {
      const size_t file = table_.file_rows_.Find(row);
      return {table_.opening().files[file]->name(), {}, row - table_.file_rows_[file].begin};
    }

    ListReader* lists() override { return this; }

    bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
      return std::ranges::all_of(rows, [&](uint64_t row) {
        const std::optional<Numbers> list = ListOf(field, row);
        *lengths++ = list ? list->count : 0;
        return list.has_value();
      });
    }

    bool ReadListParts(size_t field, std::span<const RowPart> parts, Column& out) override {
      return std::ranges::all_of(parts, [&](const RowPart& part) {
        const std::optional<Numbers> list = ListOf(field, part.row);
        return list && part.items.end <= list->count &&
               TryAppendCast({list->dtype, list->data + part.items.begin * SizeOf(list->dtype),
                              part.items.size()},
                             out.type.dtype, out.values);
      });
    }

   private:
    // Consecutive rows of one batch, counted within it.
    struct Run {
      size_t batch;
      Range rows;
    };

    [[nodiscard]] Run Find(uint64_t row) const {
      const size_t batch = table_.rows_.Find(row);
      row -= table_.rows_[batch].begin;
      return {batch, {row, row + 1}};
    }

    void Append(const Run& run, size_t field, std::span<const std::shared_ptr<Column>> column) {
      const auto [batch, file] = table_.batches_[run.batch];
      const ColumnPlan& plan = table_.plans_[file][field];
      const Feature& type = column[0]->type;
      uint64_t first = table_.rows_[run.batch].begin;  // the row that an error's record counts from
      try {
        if (!plan.hops.empty() && plan.field.type.dtype == type.dtype &&
            plan.field.type.shape == type.shape)
          return arrow::AppendRows(plan, batch->array, run.rows, *column[0]);
        Batch stored = EmptyBatch(std::make_shared<Schema>(plan.hops.empty() ? 0 : 1, plan.field));
        stored.num_rows = run.rows.size();
        if (!plan.hops.empty()) arrow::AppendRows(plan, batch->array, run.rows, *stored.columns[0]);
        first += run.rows.begin;
        AppendByName(stored, {(*table_.schema_)[field]}, column, {});
      } catch (const DataError& error) {
        throw DataError(Locate(first + error.location().record.value_or(0)), error.problem());
      }
    }

    // Returns a row's numbers, unless only a whole read can give them or say what is wrong.
    std::optional<Numbers> ListOf(size_t field, uint64_t row) {
      const Run run = Find(row);
      const auto [batch, file] = table_.batches_[run.batch];
      const ColumnPlan& plan = table_.plans_[file][field];
      const Feature& type = (*table_.schema_)[field].type;
      if (!IsListOfNumbers(plan) || type.shape != plan.field.type.shape || !IsNumber(type.dtype))
        return std::nullopt;
      try {
        return arrow::NumbersOfRow(plan, batch->array, run.rows.begin);
      } catch (const DataError& error) {
        throw error.Within(Locate(row));
      }
    }

    const MappedArrowTable& table_;
    std::vector<Run> runs_;
  };

  // Plans every file's columns, and returns their types together. Throws NeedsJson.
  Findings Plan() {
    plans_.clear();
    Findings all;
    for (size_t file = 0; file < files_.size(); ++file) try {
        const ArrowSchema& schema = *files_[file]->front()->schema;
        std::vector<ColumnPlan> exact = plans_.emplace_back(arrow::PlanColumns(schema, choice_));
        for (ColumnPlan& plan : exact) {
          bool may_lack_rows = false;
          for (const auto& batch : *files_[file]) {
            arrow::CheckFlattens(plan, batch->array);
            may_lack_rows |= arrow::MayLackRows(plan, batch->array);
          }
          plan.field.type.nullable = may_lack_rows;
          // With a schema, only the names matter.
          if (opening().options.schema) plan.field.type = {};
        }
        LooseBatch empty = EmptyLooseBatch(exact);
        empty.classes = arrow::ClassesOf(schema);
        all.Append(Findings(empty, file_rows_[file].size()), choice_);
      } catch (const DataError& error) {
        throw DataError({opening().files[file]->name()}, error.problem());
      }
    return all;
  }

  // A column that the file lacks gets a plan with no hops.
  [[nodiscard]] std::vector<ColumnPlan> InSchemaOrder(std::span<const ColumnPlan> plans) const {
    const Positions positions(*schema_);
    std::vector<ColumnPlan> ordered(schema_->size());
    for (const ColumnPlan& plan : plans) {
      const std::optional<size_t> position = positions.Find(plan.field.name);
      if (position) (ordered[*position] = plan).fallback.clear();
    }
    return ordered;
  }

  // Returns a table over `files` with the same fields as JSON, whatever those files alone would
  // need.
  [[nodiscard]] TablePtr Over(Opening again, MappedArrowFiles files) const {
    again.options.as_json.assign(choice_.nesting.json.begin(), choice_.nesting.json.end());
    ColumnChoice choice = again.Choice();
    choice.takes_json_type = choice_.takes_json_type;
    return OpenMappedArrow(std::move(again), std::move(choice), std::move(files));
  }

  [[nodiscard]] TablePtr Reopen(Opening again) const override {
    return Over(std::move(again), files_);
  }
  void SaveState(Recipe& recipe) const override { recipe.bytes.AppendValue(kMappedArrowState); }

  ColumnChoice choice_;
  MappedArrowFiles files_;
  std::vector<BatchPlace> batches_;
  Partition rows_;  // by batch
  Partition file_rows_;
  std::vector<std::vector<ColumnPlan>> plans_;  // for each file, one for each column of the schema
  std::shared_ptr<const Schema> schema_;
};

}  // namespace

TablePtr OpenMappedArrow(Opening opening, ColumnChoice choice, MappedArrowFiles files) {
  return std::make_shared<MappedArrowTable>(std::move(opening), std::move(choice),
                                            std::move(files));
}

}  // namespace headrace
