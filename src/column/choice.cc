#include "column/choice.h"

namespace headrace {

bool ColumnChoice::Wants(std::string_view name) const {
  if (nesting.lists.contains(name)) return ReadsAsJson(name);
  if (!names || names->contains(name)) return true;
  for (size_t dot = 0; takes_structs && (dot = name.find('.', dot + 1)) != std::string::npos;) {
    if (names->contains(name.substr(0, dot))) return true;
  }
  return false;
}

bool ColumnChoice::WantsAnyOf(std::string_view name) const {
  bool is_wanted = Wants(name);
  if (!is_wanted) ForEachWithin(name, [&](const std::string& /*inner*/) { is_wanted = true; });
  return is_wanted;
}

bool ColumnChoice::HasJsonWithin(std::string_view outer) const {
  const auto next = nesting.json.lower_bound(std::string(outer) + '.');
  return next != nesting.json.end() && IsWithin(*next, outer);
}

void ColumnChoice::ForEachWithin(std::string_view outer,
                                 const std::function<void(const std::string&)>& visit) const {
  if (const auto list = nesting.lists.find(outer); list != nesting.lists.end()) {
    for (const std::string& name : list->second) visit(name);
  } else if (names) {
    for (auto entry = names->lower_bound(std::string(outer) + '.');
         entry != names->end() && IsWithin(entry->first, outer); ++entry)
      visit(entry->first);
  }
}

DType ColumnChoice::DTypeOf(std::string_view name) const {
  if (!names) return DType::kNull;
  const auto entry = names->find(name);
  return entry != names->end() ? entry->second : DType::kNull;
}

}  // namespace headrace
