#include "pack/salvage.h"

#include "base/fingerprint.h"
#include "base/pipeline.h"
#include "base/progress.h"
#include "base/text.h"
#include "column/builder.h"
#include "column/summary.h"
#include "pack/reader.h"

namespace headrace {
namespace {

using Group = PackFooter::Group;

constexpr uint64_t kStep = 256 << 10;

// The result of decoding a group: the summaries of its columns, or else a problem.
struct Checked {
  Group group;
  std::vector<ColumnSummary> columns{};
  std::string problem{};
};

Checked CheckGroup(const std::shared_ptr<const Source>& source, Group group) {
  constexpr uint64_t kRows = 256;
  try {
    const auto schema = std::make_shared<const Schema>(RowGroup::SchemaAt(*source, group.offset));
    const PackSet pack({PackFile(source, {{}, {group}, {}})}, *schema);
    PackCursor cursor(pack);
    const Batch batch = EmptyBatch(schema);
    Checked checked{group};
    for (const auto& [name, type] : *schema) checked.columns.push_back({name, type});
    for (uint64_t first = 0; first < group.rows; first += kRows) {
      CheckInterrupt();
      cursor.Read(RowsOf({first, std::min(first + kRows, group.rows)}), batch.columns);
      for (size_t i = 0; i < batch.columns.size(); ++i) {
        AddCounts(Summarize("", *batch.columns[i]), checked.columns[i]);
        batch.columns[i]->Clear();
      }
    }
    return checked;
  } catch (const DataError& error) {
    return {group,
            {},
            fmt::format("in a row group of {}, at byte {}: {}", Counted(group.rows, "row"),
                        error.location().offset.value_or(group.offset), error.problem())};
  }
}

// Returns the offset of the first `magic` at or after `from`, or the file's size if there is none.
uint64_t Find(std::string_view magic, const Source& source, uint64_t from) {
  Buffer scratch;
  for (; from < source.size(); from += kStep) {
    CheckInterrupt();
    const uint64_t size = std::min(kStep + magic.size(), source.size() - from);
    const size_t at = AsText(source.View(from, size, scratch)).find(magic);
    if (at != std::string_view::npos) return from + at;
  }
  return source.size();
}

class Salvage {
 public:
  Salvage(std::shared_ptr<const Source> source, std::vector<Damage>& damage,
          ProgressMeter* progress)
      : source_(std::move(source)), damage_(damage), progress_(progress) {}

  PackFile Run(unsigned threads) {
    std::optional<uint32_t> version;
    try {
      version = ReadPackVersion(*source_);
    } catch (const DataError& error) {
      Lose({0, std::min(source_->size(), kPackHeaderSize)}, error.problem());
    }
    if (version) CheckPackVersion(*source_, *version);
    PackFooter footer;
    try {
      footer = ReadPackFooter(*source_);
    } catch (const DataError& error) {
      Search(error.problem());
      return Kept();
    }
    CheckListed(footer, threads);
    if (kept_.size() != footer.groups.size()) return Kept();
    if (SchemaOf(columns_.columns()) == SchemaOf(footer.columns))
      return {source_, std::move(footer)};
    Lose({kept_.empty() ? kPackHeaderSize : kept_.back().place().end, source_->size()},
         "the footer's columns are not those of the row groups");
    return Kept();
  }

 private:
  void Lose(Range bytes, std::string problem) {
    damage_.push_back({source_->name(), bytes.begin, bytes.size(), std::move(problem)});
  }

  void Keep(const Checked& checked) {
    columns_.Add(checked.columns, checked.group.rows);
    kept_.push_back(checked.group);
    if (progress_ != nullptr) progress_->Advance(checked.group.size);
  }

  void CheckListed(const PackFooter& footer, unsigned threads) {
    std::vector<ColumnSummary> declared;
    for (const ColumnSummary& column : footer.columns)
      declared.push_back({column.name, column.type});
    columns_.Add(declared, 0);
    const auto check = [&](uint64_t i) { return CheckGroup(source_, footer.groups[i]); };
    auto pipeline = InParallel(NumberedTasks(footer.groups.size(), check), threads);
    while (const std::optional<Checked> checked = pipeline.Next()) {
      if (checked->problem.empty()) {
        Keep(*checked);
      } else {
        Lose(checked->group.place(), checked->problem);
      }
    }
  }

  // Finds the groups by their magic, when there is no footer to list them. A value may itself be a
  // pack, so after damage a group counts only if it has the same columns as the first group.
  void Search(const std::string& footer_problem) {
    std::optional<Schema> first;
    // Every byte before `end` has been kept or reported as lost.
    uint64_t end = std::min(source_->size(), kPackHeaderSize);
    std::string problem;
    // Until the first group is known, groups between an inner pack's header and trailer are
    // skipped.
    uint64_t inner_magic = Find(kPackMagic, *source_, end);
    bool is_inside_value = false;
    for (uint64_t at = end; (at = Find(kGroupMagic, *source_, at)) < source_->size();) {
      for (; !first && inner_magic < at; inner_magic = Find(kPackMagic, *source_, inner_magic + 1))
        is_inside_value = !is_inside_value;
      try {
        if (is_inside_value) throw DataError("expected a row group here");
        const Schema schema = RowGroup::SchemaAt(*source_, at);
        if (!first) first = schema;
        if (at != end && schema != first) throw DataError("a row group has other columns");
        const Checked checked = CheckGroup(source_, RowGroup(*source_, at).footer_entry());
        if (!checked.problem.empty()) throw DataError(checked.problem);
        Keep(checked);
        if (at != end) Lose({end, at}, problem.empty() ? "expected a row group here" : problem);
        problem.clear();
        at = end = checked.group.place().end;
      } catch (const DataError& error) {
        if (at++ == end) problem = error.problem();
      }
    }
    if (source_->size() >= kPackHeaderSize) Lose({end, source_->size()}, footer_problem);
  }

  // Returns a pack of the groups that passed. The metadata is left out, since it describes all the
  // rows.
  [[nodiscard]] PackFile Kept() const {
    ListHash hash;
    Buffer scratch;
    for (const Group& group : kept_)
      hash.Add(HashBytes(source_->View(group.offset, group.size, scratch)));
    return {source_, {columns_.columns(), kept_, {}, hash.value}};
  }

  std::shared_ptr<const Source> source_;
  std::vector<Damage>& damage_;
  ProgressMeter* progress_;
  MergedColumns columns_;
  std::vector<Group> kept_;
};

}  // namespace

PackFile SalvagePack(const std::shared_ptr<const Source>& source, unsigned threads,
                     std::vector<Damage>& damage, ProgressMeter* progress) {
  return Salvage(source, damage, progress).Run(threads);
}

}  // namespace headrace
