#include "views/sequences/episodes.h"

#include "base/text.h"
#include "column/types.h"
#include "table/pass_cache.h"
#include "views/passes.h"
#include "views/sequences/list_lengths.h"
#include "views/view.h"

namespace headrace {
namespace {

// TFDS flattens an RLDS episode into columns whose names begin with these.
constexpr std::string_view kStepPrefix = "steps/";
constexpr std::string_view kMetadataPrefix = "episode_metadata/";

bool IsList(const Feature& type) { return type.dtype != DType::kNull && !type.shape.empty(); }

// Compares the lengths of each row's lists. The first `required` columns decide the episode's.
class EpisodeSurvey {
 public:
  EpisodeSurvey(const ListColumns& lists, size_t required)
      : lists_(lists), required_(required), misfits_(lists.size()) {
    episodes_.lists.resize(lists.table().schema()->size());
  }

  void Add(const ListLengths& lengths, size_t i) {
    const uint64_t row = episodes_.steps.parts();
    size_t leader = 0;
    while (leader + 1 < required_ && lengths[leader][i] == 0) ++leader;
    const uint64_t steps = lengths[leader][i];
    AddListLength(steps, episodes_.steps);
    for (size_t column = 0; column < lists_.size(); ++column) {
      const uint64_t length = lengths[column][i];
      if (length == steps) continue;
      if (length == 0 && lists_.field(column).type.nullable) {
        std::vector<bool>& absent = episodes_.lists[lists_.fields()[column]].absent;
        absent.resize(lists_.table().rows());
        absent[row] = true;
      } else if (column < required_) {
        ThrowUnequalLists(row, lists_.field(column), length, lists_.field(leader), steps);
      } else if (misfits_[column].rows++ == 0) {
        misfits_[column].first_row = row;
      }
    }
  }

  Episodes Finish() {
    for (size_t column = 0; column < lists_.size(); ++column) {
      const auto [rows, first_row] = misfits_[column];
      episodes_.lists[lists_.fields()[column]].is_per_step = rows == 0;
      if (rows == 0 || 2 * rows >= episodes_.steps.parts()) continue;
      episodes_.warnings.push_back(fmt::format(
          "column {} has a value for each step in most episodes, but not in {}, first in row {}; "
          "so each step gets its whole list",
          Quoted(lists_.field(column).name), rows, first_row));
    }
    return std::move(episodes_);
  }

 private:
  struct Misfits {
    uint64_t rows = 0;
    uint64_t first_row = 0;
  };

  const ListColumns& lists_;
  size_t required_;
  std::vector<Misfits> misfits_;
  Episodes episodes_;
};

// Returns the length of each run of equal values, as a varint.
Buffer MeasureRuns(const Table& table, size_t field) {
  Buffer runs;
  uint64_t first = 0;
  std::string current;
  ForEachKey(table, field, "finding episodes", [&](uint64_t row, std::string_view key) {
    if (row > 0 && key == current) return;
    if (row > 0) AppendVarint(row - std::exchange(first, row), runs);
    current = key;
  });
  if (table.rows() > 0) AppendVarint(table.rows() - first, runs);
  return runs;
}

}  // namespace

Episodes FindEpisodeRows(const TablePtr& table, std::span<const size_t> named) {
  const Schema& schema = *table->schema();
  std::vector<size_t> fields(named.begin(), named.end());
  std::vector<size_t> others;
  for (size_t field = 0; field < schema.size(); ++field) {
    const auto& [name, type] = schema[field];
    if (std::ranges::find(named, field) == named.end()) {
      if (IsList(type) && !name.starts_with(kMetadataPrefix))
        (name.starts_with(kStepPrefix) ? fields : others).push_back(field);
    } else if (!IsList(type)) {
      throw UsageError(fmt::format(
          "steps needs a list with a value for each step, but column {} is {}; if each row is one "
          "step, name the column that tells episodes apart with episode=",
          Quoted(name), ToString(type)));
    }
  }
  if (fields.empty())
    throw UsageError("steps needs offsets for a column that has a value for each step");
  const size_t required = fields.size();
  fields.insert(fields.end(), others.begin(), others.end());
  const ListColumns lists(table, std::move(fields));
  EpisodeSurvey survey(lists, required);
  ForEachLength(lists, [&](uint64_t /*first_row*/, const ListLengths& lengths) {
    for (size_t i = 0; i < lengths[0].size(); ++i) survey.Add(lengths, i);
  });
  Episodes episodes = survey.Finish();
  if (!ReadsListsInPlace(*table)) {
    episodes.warnings.emplace_back(
        "steps must read a whole episode for each step of this data set, which is slow; call "
        "cache() before steps, and images after it");
  }
  return episodes;
}

Episodes FindEpisodeRuns(const Table& table, size_t field) {
  const Field& episode = (*table.schema())[field];
  CheckKeyColumn(episode, "episode");
  const Buffer runs = CachedPass(
      table, "runs of " + episode.name, [&] { return MeasureRuns(table, field); },
      ReadsListsInPlace(table));
  Episodes episodes;
  for (ByteCursor in(runs.bytes()); !in.empty();) episodes.steps.Add(in.Varint("a run"));
  if (episodes.steps.total() != table.rows()) throw DataError("a cached pass has other rows");
  if (table.rows() > 1 && table.rows() < 2 * episodes.steps.parts()) {
    episodes.warnings.push_back(fmt::format(
        "column {} makes {} of {}; steps needs each episode's rows together and in order, so call "
        "it before any shuffle or split",
        Quoted(episode.name), Counted(episodes.steps.parts(), "episode"),
        Counted(table.rows(), "row")));
  }
  return episodes;
}

}  // namespace headrace
