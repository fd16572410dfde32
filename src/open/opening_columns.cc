// Which columns an Opening serves, and as which types.
#include <fnmatch.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <unordered_set>

#include "base/spelling.h"
#include "base/text.h"
#include "column/builder.h"
#include "column/positions.h"
#include "headrace/error.h"
#include "open/opening.h"

namespace headrace {
namespace {

void CheckDefault(const Field& field) {
  try {
    if (field.type.default_value) DefaultRow(field.type);
  } catch (const DataError& error) {
    throw UsageError(fmt::format("the default of column {} does not fit: {}", Quoted(field.name),
                                 error.problem()));
  }
}

void CheckSchema(const Schema& schema) {
  if (schema.size() > kMaxColumns) throw UsageError("a schema has at most 100,000 columns");
  std::unordered_set<std::string_view> names;
  for (const Field& field : schema) {
    std::string_view problem = TypeProblem(field.type);
    if (!names.insert(field.name).second) problem = "it is listed twice";
    if (!IsUtf8(field.name)) problem = "its name is not UTF-8";
    if (!problem.empty())
      throw UsageError(fmt::format("column {}: {}", Quoted(field.name), problem));
    CheckDefault(field);
  }
}

Schema PickColumns(const Schema& all, const std::vector<std::string>& names) {
  const Positions positions(all);
  Schema picked;
  for (const std::string& name : names) {
    if (const std::optional<size_t> position = positions.Find(name)) {
      picked.push_back(all[*position]);
      continue;
    }
    const size_t before = picked.size();
    std::ranges::copy_if(all, std::back_inserter(picked),
                         [&](const Field& field) { return IsWithin(field.name, name); });
    if (picked.size() == before) picked.push_back(all[FindField(all, name)]);  // which throws
  }
  return picked;
}

// A column that must have a value and is not stored fails when a row is read, where other columns'
// names are not known. So one that looks like a slip for a column left out is refused here.
void CheckSpelling(const Schema& chosen, const Schema& given, const Schema& stored) {
  const Positions positions(stored);
  const auto absent = std::ranges::find_if(chosen, [&](const Field& field) {
    return !field.type.nullable && !field.type.default_value && !positions.Find(field.name);
  });
  if (absent == chosen.end()) return;
  std::vector<std::string_view> others = NamesOf(stored);
  std::erase_if(others,
                [listed = Positions(given)](auto name) { return listed.Find(name).has_value(); });
  if (!ClosestName(absent->name, others)) return;
  throw DataError(
      fmt::format("the first rows have no column {}; if that is the name, make it "
                  "nullable or give it a default",
                  QuotedWithHint(absent->name, others)));
}

// A glob fills only columns that can be missing, so that "dense_*" and even "*" are easy to write.
void ApplyDefaults(const OpenOptions& options, const Schema& all, Schema& chosen) {
  if (options.defaults.empty()) return;
  const auto matches = [](const std::string& pattern, const Field& field) {
    return fnmatch(pattern.c_str(), field.name.c_str(), 0) == 0;
  };
  const Positions positions(all);
  std::unordered_map<std::string_view, const Default*> by_name;
  std::vector<const std::pair<std::string, Default>*> globs;
  for (const auto& entry : options.defaults) {
    const std::string& pattern = entry.first;
    if (!positions.Find(pattern) && std::ranges::none_of(all, std::bind_front(matches, pattern))) {
      throw KeyError(fmt::format("the default for {} matches no column; the columns are {}",
                                 QuotedWithHint(pattern, NamesOf(all)), ListNames(all)));
    }
    by_name.try_emplace(pattern, &entry.second);
    if (pattern.find_first_of("*?[\\") != std::string::npos) globs.push_back(&entry);
  }
  const auto default_of = [&](const Field& field) -> const Default* {
    if (const auto named = by_name.find(field.name); named != by_name.end()) return named->second;
    if (field.type.default_value || !(field.type.nullable || options.schema)) return nullptr;
    const auto glob =
        std::ranges::find_if(globs, [&](const auto* each) { return matches(each->first, field); });
    return glob != globs.end() ? &(*glob)->second : nullptr;
  };
  for (Field& field : chosen) {
    const Default* fill = default_of(field);
    if (fill == nullptr) continue;
    if (field.type.dtype == DType::kNull) field.type.dtype = DTypeOf(*fill);
    field.type.default_value = *fill;
    field.type.nullable = false;
  }
}

}  // namespace

ColumnFilter Opening::Filter() const {
  return [choice = Choice()](const std::string& name) { return choice.Wants(name); };
}

ColumnChoice Opening::Choice() const {
  ColumnChoice choice{.casts = options.casts};
  choice.nesting.json.insert(options.as_json.begin(), options.as_json.end());
  if (options.schema) {
    choice.names.emplace();
    for (const auto& [name, type] : Choose({})) {
      (*choice.names)[name] = type.dtype;
      if (type.dtype == DType::kJson && type.shape.empty()) choice.nesting.json.insert(name);
    }
  } else if (options.columns) {
    choice.names.emplace();
    for (const std::string& name : *options.columns) (*choice.names)[name] = DType::kNull;
    choice.takes_structs = true;
  }
  return choice;
}

Schema Opening::Choose(const Schema& stored) const {
  const Schema& all = options.schema ? *options.schema : stored;
  Schema chosen = options.columns ? PickColumns(all, *options.columns) : all;
  ApplyDefaults(options, all, chosen);
  CheckSchema(chosen);
  if (options.schema && !stored.empty()) CheckSpelling(chosen, *options.schema, stored);
  return chosen;
}

std::vector<ColumnSummary> Opening::Summaries(const std::vector<ColumnSummary>& stored,
                                              const Schema& chosen) {
  const Positions positions(stored);
  std::vector<ColumnSummary> summaries;
  for (const Field& field : chosen) {
    if (const auto position = positions.Find(field.name)) summaries.push_back(stored[*position]);
  }
  return summaries;
}

}  // namespace headrace
