#include "payload/example_survey.h"

#include <algorithm>

#include "base/text.h"
#include "column/types.h"
#include "payload/example_scanner.h"
#include "payload/key_table.h"

namespace headrace {

// Tallies the entries of one map, record by record.
class ExampleSurvey::Counter {
 public:
  void Add(uint64_t record, std::span<const ExampleScanner::Entry> entries) {
    numbers_.resize(entries.size());
    keys_.FindEach(entries, numbers_.data());
    for (size_t i = 0; i < entries.size(); ++i) {
      const auto& [name, values] = entries[i];
      const uint32_t number = numbers_[i] != KeyTable::kAbsent ? numbers_[i] : Admit(name);
      if (number == KeyTable::kAbsent) continue;
      // Only a name's last entry counts, so none is tallied until the name comes in a later record.
      State& state = states_[number];
      if (state.record != record) Settle(state);
      state.record = record;
      state.latest = values;
    }
  }

  Features Finish() {
    Features features;
    for (uint32_t number = 0; number < states_.size(); ++number) {
      State& state = states_[number];
      Settle(state);
      if (state.singles > 0) state.seen.rows.Add({state.singles, state.singles, 1, 1});
      features[keys_.name(number)] = state.seen;
    }
    return features;
  }

 private:
  struct State {
    uint64_t record = kNever;
    ValueList latest;
    // Single values of a kind that has been seen are the usual case, and are only counted.
    Kind known = Kind::kNone;
    uint64_t singles = 0;
    Seen seen;
  };

  uint32_t Admit(ByteSpan name) {
    // A name that was new when the record was looked up may have been added by an earlier entry of
    // the same record.
    if (const uint32_t number = keys_.Find(name); number != KeyTable::kAbsent) return number;
    CheckFeatureName(name);
    if (keys_.size() > kMaxColumns) return KeyTable::kAbsent;
    states_.emplace_back();
    return keys_.Add(AsText(name));
  }

  static void Settle(State& state) {
    if (state.known == Kind::kNone || state.latest.UnlikeSingle(state.known) != 0)
      return SettleAny(state);
    ++state.singles;
    state.seen.bytes += state.latest.size();
  }

  [[gnu::noinline]] static void SettleAny(State& state) {
    state.known = state.latest.kind();
    Seen& seen = state.seen;
    const auto note = [&](const ValueList& list) {
      uint64_t& first = seen.first[static_cast<size_t>(list.kind())];
      first = std::min(first, state.record);
      seen.bytes += list.size();
      return list.count();
    };
    if (state.latest.is_missing()) return;
    if (!state.latest.is_sequence()) return seen.rows.Add(note(state.latest));
    uint64_t values = 0;
    for (const ValueList& step : state.latest.steps()) {
      seen.steps.Add(note(step));
      values += step.count();
    }
    seen.rows.Add(values);
  }

  KeyTable keys_;
  std::vector<State> states_;
  std::vector<uint32_t> numbers_;  // the KeyTable numbers of one record's feature names
};

ExampleSurvey::ExampleSurvey(std::span<const ByteSpan> payloads) : records_(payloads.size()) {
  ExampleScanner scanner;
  Counter features;
  Counter lists;
  const auto attempt = [](uint64_t record, bool with_lists, std::optional<Misfit>& misfit,
                          auto scan) {
    try {
      if (!misfit) scan();
    } catch (const DataError& error) {
      misfit = {record, NotAnExample(with_lists, error.problem())};
    }
  };
  for (size_t i = 0; i < payloads.size() && !misfit_; ++i) {
    attempt(i, false, misfit_, [&] {
      features.Add(i, scanner.ScanFeatures(payloads[i]));
      has_unknown_fields_ |= scanner.has_unknown_fields();
      attempt(i, true, list_misfit_, [&] { lists.Add(i, scanner.ScanFeatureLists()); });
    });
  }
  features_ = features.Finish();
  lists_ = lists.Finish();
}

void ExampleSurvey::Seen::Append(const Seen& later, uint64_t first_record) {
  for (size_t kind = 0; kind < first.size(); ++kind) {
    if (first[kind] == kNever && later.first[kind] != kNever)
      first[kind] = first_record + later.first[kind];
  }
  rows.Add(later.rows);
  steps.Add(later.steps);
  bytes += later.bytes;
}

void ExampleSurvey::Append(const ExampleSurvey& later) {
  for (const auto map : {&ExampleSurvey::features_, &ExampleSurvey::lists_}) {
    for (const auto& [name, seen] : later.*map) {
      if ((this->*map).size() > kMaxColumns) break;
      (this->*map)[name].Append(seen, records_);
    }
  }
  for (const auto misfit : {&ExampleSurvey::list_misfit_, &ExampleSurvey::misfit_}) {
    if (const std::optional<Misfit>& theirs = later.*misfit;
        theirs && !misfit_ && !(this->*misfit)) {
      this->*misfit = {records_ + theirs->record, theirs->problem};
    }
  }
  has_unknown_fields_ |= later.has_unknown_fields_;
  records_ += later.records_;
}

bool ExampleSurvey::has_features() const {
  const auto has_values = [](const auto& entry) { return entry.second.rows.count > 0; };
  if (has_unknown_fields_ || list_misfit_) {
    return std::ranges::any_of(features_, has_values) ||
           std::ranges::any_of(lists_,
                               [](const auto& entry) { return entry.second.rows.total > 0; });
  }
  return !features_.empty() || !lists_.empty();
}

ColumnSummary ExampleSurvey::Describe(const std::string& name, const Seen& seen, bool is_list,
                                      uint64_t records, const RecordLocator& locate) {
  std::array kinds = {Kind::kBytes, Kind::kFloat, Kind::kInt64};
  const auto first = [&](Kind kind) { return seen.first[static_cast<size_t>(kind)]; };
  std::ranges::sort(kinds, {}, first);
  if (first(kinds[1]) != kNever) {
    const Location earlier = locate(first(kinds[0]));
    throw DataError(
        locate(first(kinds[1])),
        fmt::format("feature {} is {} here, but {} in record {} of {}; leave the column out, or "
                    "give a schema",
                    Quoted(name), DTypeName(DTypeOf(kinds[1])), DTypeName(DTypeOf(kinds[0])),
                    earlier.record.value_or(0), Printable(earlier.file)));
  }
  const Tally& rows = seen.rows;
  ColumnSummary column{
      name, {}, rows.count, rows.total, std::min(rows.fewest, rows.most), rows.most, seen.bytes};
  Feature& type = column.type;
  if (first(kinds[0]) != kNever) type.dtype = DTypeOf(kinds[0]);
  type.nullable = rows.count < records || type.dtype == DType::kNull;
  if (is_list) type.shape.push_back(kRagged);
  (is_list ? seen.steps : rows).AddDimension(type.shape);
  return column;
}

std::vector<ColumnSummary> ExampleSurvey::Columns(bool with_lists, const ColumnFilter& wanted,
                                                  const RecordLocator& locate) const {
  if (const std::optional<Misfit>& first = misfit(with_lists)) {
    throw DataError(locate(first->record), first->problem);
  }
  if (features_.size() + (with_lists ? lists_.size() : 0) > kMaxColumns) {
    throw DataError({locate(0).file},
                    "there are more than 100,000 features; give a schema that names those to read");
  }
  std::vector<ColumnSummary> columns;
  const auto add = [&](const std::string& name, const Seen& seen, bool is_list) {
    columns.push_back(wanted(name) ? Describe(name, seen, is_list, records_, locate)
                                   : ColumnSummary{name});
  };
  for (const auto& [name, seen] : features_) {
    if (!with_lists || !lists_.contains(name)) {
      add(name, seen, false);
    } else if (wanted(name) && seen.rows.count > 0) {
      throw DataError(locate(std::ranges::min(seen.first)),
                      fmt::format("{} names both a feature and a feature list; leave the column "
                                  "out, or read the features alone with payload \"example\"",
                                  Quoted(name)));
    }
  }
  for (const auto& [name, seen] : lists_) {
    if (with_lists) add(name, seen, true);
  }
  std::ranges::sort(columns, {}, &ColumnSummary::name);
  return columns;
}

void ExampleSurvey::AppendTo(Buffer& out) const {
  AppendVarint(records_, out);
  AppendVarint(has_unknown_fields_ ? 1 : 0, out);
  for (const Features* map : {&features_, &lists_}) {
    AppendVarint(map->size(), out);
    for (const auto& [name, seen] : *map) {
      AppendText(name, out);
      for (const uint64_t record : seen.first) AppendVarint(record + 1, out);
      seen.rows.AppendTo(out);
      seen.steps.AppendTo(out);
      AppendVarint(seen.bytes, out);
    }
  }
  for (const std::optional<Misfit>* misfit : {&misfit_, &list_misfit_}) {
    AppendVarint(*misfit ? (*misfit)->record + 1 : 0, out);
    if (*misfit) AppendText((*misfit)->problem, out);
  }
}

ExampleSurvey ExampleSurvey::Read(ByteCursor& in) {
  ExampleSurvey survey;
  survey.records_ = in.Varint("the record count");
  survey.has_unknown_fields_ = in.Varint("a flag") != 0;
  const auto read_record = [&] { return in.VarintUpTo(survey.records_, "a record number") - 1; };
  for (Features* map : {&survey.features_, &survey.lists_}) {
    for (size_t left = in.Count("the feature count"); left > 0; --left) {
      Seen& seen = (*map)[std::string(in.Text("a feature's name"))];
      std::ranges::generate(seen.first, read_record);
      seen.rows = Tally::Read(in);
      seen.steps = Tally::Read(in);
      seen.bytes = in.Varint("a feature's size");
    }
  }
  for (std::optional<Misfit>* misfit : {&survey.misfit_, &survey.list_misfit_}) {
    if (const uint64_t record = read_record(); record != kNever) {
      *misfit = {record, std::string(in.Text("a message"))};
    }
  }
  return survey;
}

}  // namespace headrace
