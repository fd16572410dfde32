#include "views/sequences/steps.h"

#include "base/fingerprint.h"
#include "base/text.h"
#include "column/positions.h"
#include "column/types.h"
#include "views/sequences/step_readers.h"

namespace headrace {
namespace {

std::string MaskName(const Field& field) { return field.name + "_mask"; }

class StepsView final : public View {
 public:
  // `episode` is the field whose runs are the episodes, unless each row is one.
  StepsView(TablePtr from, std::vector<StepColumn> columns, std::optional<size_t> episode,
            std::shared_ptr<const Episodes> episodes)
      : View(std::move(from)),
        columns_(std::move(columns)),
        episode_(episode),
        episodes_(std::move(episodes)) {
    Schema schema;
    for (const StepColumn& column : columns_)
      schema.push_back({FieldOf(column).name, TypeOf(column)});
    for (StepColumn& column : columns_) {
      if (column.offsets.empty()) continue;
      column.mask = schema.size();
      schema.push_back({MaskName(FieldOf(column)), {DType::kBool, {std::ssize(column.offsets)}}});
    }
    CheckNewSchema(schema, "steps");
    schema_ = std::make_shared<const Schema>(std::move(schema));
    source_ = (episode_ ? StepsOfRuns : StepsOfRows)(base(), *episodes_, columns_);
    own_traits().has_sentences = false;
    std::ranges::copy(episodes_->warnings, std::back_inserter(own_traits().warnings));
  }

  [[nodiscard]] uint64_t rows() const override { return episodes_->steps.total(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return source_->NewReader(epoch);
  }
  [[nodiscard]] uint64_t RunRows() const override { return RunRowsInProportion(); }

  // The offsets change no row's place, so a job can resume with others.
  [[nodiscard]] uint64_t fingerprint() const override {
    return FingerprintOfView(base()->fingerprint(), ViewKind::kSteps,
                             std::array{rows(), episodes_->steps.parts()});
  }

  // The numbers are the episode's field plus 1, or 0, and then for each column with offsets: its
  // field, their count, and the offsets.
  void Save(Recipe& recipe) const override {
    std::vector<uint64_t> numbers = {episode_ ? *episode_ + 1 : 0};
    for (const StepColumn& column : columns_) {
      if (column.offsets.empty()) continue;
      numbers.insert(numbers.end(), {column.field, column.offsets.size()});
      numbers.insert(numbers.end(), column.offsets.begin(), column.offsets.end());
    }
    SaveAs(ViewKind::kSteps, numbers, recipe);
  }

 private:
  [[nodiscard]] const Field& FieldOf(const StepColumn& column) const {
    return (*base()->schema())[column.field];
  }

  [[nodiscard]] Feature TypeOf(const StepColumn& column) const {
    const Feature& own = FieldOf(column).type;
    Feature type{own.dtype, own.shape};
    if (episode_ ? column.offsets.empty() : !episodes_->lists[column.field].is_per_step) return own;
    if (!episode_) {
      type.shape.erase(type.shape.begin());
      type.nullable = !episodes_->lists[column.field].absent.empty();
    } else if (own.nullable && Layout(own).list_levels > 0) {
      type.shape[0] = kRagged;  // since a missing step is an empty list
    }
    if (!column.offsets.empty()) type.shape.insert(type.shape.begin(), std::ssize(column.offsets));
    return type;
  }

  [[nodiscard]] TablePtr Narrowed(const Schema& kept) const override {
    const Positions positions(kept);
    std::vector<StepColumn> columns = columns_;
    std::erase_if(columns, [&](const StepColumn& column) {
      return !positions.Find(FieldOf(column).name) &&
             (column.offsets.empty() || !positions.Find(MaskName(FieldOf(column))));
    });
    return std::make_shared<StepsView>(base(), std::move(columns), episode_, episodes_);
  }

  std::vector<StepColumn> columns_;
  std::optional<size_t> episode_;
  std::shared_ptr<const Episodes> episodes_;
  std::shared_ptr<const Schema> schema_;
  std::unique_ptr<StepSource> source_;
};

std::vector<StepColumn> WithoutOffsets(const Schema& schema) {
  std::vector<StepColumn> columns;
  for (size_t field = 0; field < schema.size(); ++field) columns.push_back({field});
  return columns;
}

TablePtr MakeSteps(TablePtr base, std::vector<StepColumn> columns, std::optional<size_t> episode) {
  RequireOnHost(*base, "steps");
  RequireFixedRows(*base, "steps");
  std::vector<size_t> named;
  for (const StepColumn& column : columns) {
    if (column.offsets.empty()) continue;
    const Field& field = (*base->schema())[column.field];
    if (field.type.dtype == DType::kNull)
      throw UsageError(fmt::format("column {} has no values to make steps of", Quoted(field.name)));
    named.push_back(column.field);
  }
  auto episodes = std::make_shared<const Episodes>(episode ? FindEpisodeRuns(*base, *episode)
                                                           : FindEpisodeRows(base, named));
  return std::make_shared<StepsView>(std::move(base), std::move(columns), episode,
                                     std::move(episodes));
}

}  // namespace

TablePtr StepRows(TablePtr base, const StepOffsets& offsets,
                  const std::optional<std::string>& episode) {
  const Schema& schema = *base->schema();
  std::vector<StepColumn> columns = WithoutOffsets(schema);
  for (const auto& [name, own] : offsets) {
    columns[FindField(schema, name)].offsets = own;
    if (own.empty())
      throw UsageError(fmt::format("column {} needs one or more offsets", Quoted(name)));
  }
  const auto field = episode ? std::optional(FindField(schema, *episode)) : std::nullopt;
  return MakeSteps(std::move(base), std::move(columns), field);
}

TablePtr RestoreSteps(const SavedView& saved) {
  saved.Expect(std::max<size_t>(saved.numbers.size(), 1));
  std::vector<StepColumn> columns = WithoutOffsets(*saved.bases[0]->schema());
  const uint64_t episode = saved.numbers[0];
  if (episode > columns.size()) ThrowUnfitParts();
  for (auto rest = std::span(saved.numbers).subspan(1); !rest.empty();) {
    if (rest.size() < 2 || rest[0] >= columns.size() || rest[1] > rest.size() - 2)
      ThrowUnfitParts();
    const std::span<const uint64_t> offsets = rest.subspan(2, rest[1]);
    columns[rest[0]].offsets.assign(offsets.begin(), offsets.end());
    rest = rest.subspan(2 + offsets.size());
  }
  return MakeSteps(saved.bases[0], std::move(columns),
                   episode > 0 ? std::optional(episode - 1) : std::nullopt);
}

}  // namespace headrace
